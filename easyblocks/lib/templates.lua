-- Templates that name the CPU family as a vendor's downloads do.

--- Gives the `adapt` of an easyblock whose recipes use such a template. Other families keep their own name.
---@param template string
---@param names table<string, string>  By CPU family
---@return fun(params: table, host: Host): table
return function(template, names)
  return function(_, host)
    return { templates = { [template] = names[host.family] or host.family } }
  end
end
