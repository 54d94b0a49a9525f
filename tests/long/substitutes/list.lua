-- usage: lua list.lua ROWS sources|recipes|table
-- Prints the sources that the rows name; their recipes, each with where its source is and the step to stop at; or
-- module, sources and reason.

for _, row in ipairs(dofile(arg[1])) do
  local sources = type(row[2]) == "table" and table.concat(row[2], " ") or row[2] or ""
  if arg[2] == "sources" then
    print(sources)
  elseif arg[2] == "table" then
    print(("%s\t%s\t%s"):format(row[1], sources, row[3]))
  elseif row.recipe then
    print(("%s %s %s"):format(row.recipe, row[2] and "debian" or "index", row.configured and "--stop=build" or ""))
  end
end
