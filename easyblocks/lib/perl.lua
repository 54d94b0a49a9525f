-- Where Perl modules go in an install.

local tables = require("lib.tables")

local PRINT_FOLDERS = [[print join("\n", map { $Config{$_} =~ s/^\Q$Config{siteprefix}\E\/*//r } qw(sitearch sitelib))]]

local perl = {}

---@type table<string, Parameter>
perl.parameters = {
  prefix_opt = { type = "string", doc = "The option that names the install folder; by default PREFIX or --prefix" },
}

--- The folders for compiled and for plain modules, relative to an install.
---@param ctx Context
---@return string[]
function perl.folders(ctx)
  local answer = ctx:probe({ "perl", "-MConfig", "-e", PRINT_FOLDERS })
  ctx:expect(answer, ctx.name .. " needs `perl`, which does not run", "add Perl to the recipe's dependencies")
  return { (answer or "SITEARCH\nSITELIB"):match("^(.+)\n(.+)$") }
end

--- The `module` of Perl easyblocks.
---@param ctx Context
---@param super fun(): Module
---@return Module
function perl.module(ctx, super)
  return tables.extended(super(), { paths = { PERL5LIB = ctx.recipe.name ~= "Perl" and perl.folders(ctx) or nil } })
end

--- The `sanity` of Perl easyblocks.
---@param ctx Context
---@param super fun(): Sanity
---@return Sanity
function perl.sanity(ctx, super)
  return tables.merged(super(), { files = {}, dirs = { perl.folders(ctx) } })
end

return perl
