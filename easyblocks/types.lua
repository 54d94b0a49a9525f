---@meta
-- The API that easyblocks and hooks are written against. This file only declares it; docs/easyblocks.md explains it.
-- Easyblocks have Lua's string, table, math and utf8 libraries, `pcall`, and `require("lib.NAME")` for lib/NAME.lua.

--- Stands for nothing where `nil` would leave a hole in a list.
---@type lightuserdata
NONE = nil

---@class Parameter
---@field type string  `string`, `boolean`, `integer`, `number`, `list`, `table` or `any`; several are joined by `|`
---@field doc string
---@field default? any  Of that type
---@field aliases? string[]  Older names
---@field own? boolean  Extensions and bundle components do not inherit it from the main package
---@field iterate? boolean  A list means one build for each item, and steps see that item

--- `cuda_compute_capabilities`, or a key of `--easyblock-setting`, that an easyblock reads.
---@class Setting
---@field doc string
---@field shapes_result? boolean  With false, another value makes no install stale
---@field only_with? string  It is read only in builds that load this dependency

---@alias Step fun(ctx: Context, super: fun())

--- Every step is optional. `super()` runs the parent's step.
---@class Steps
---@field extract? Step  The root easyblock calls `ctx:unpack_sources()`. Patches are applied next
---@field prefetch? Step  Runs on the patched source before the build, with the network, to fill `ctx.download_cache`
---@field prepare? Step  Changes `ctx.env` for the steps that follow. `environment` has been applied by then
---@field configure? Step
---@field build? Step
---@field test? Step
---@field install? Step
---@field post_install? Step  Main package only, after all components and extensions

--- Shell text, or an argument list; `stdin` goes beside the arguments, or beside `shell`.
--- An `import_check` may also have a `batch`: an argument list that checks the same, and that checks several
--- extensions when it is given the last word of each one's list.
---@alias Command string|string[]|{shell: string, stdin: string, only_reads?: boolean, batch?: string[]}

--- Paths are relative to the install. An entry that is a list needs only one of its paths, and one that is nil or false
--- is left out. The recipe's `sanity_check_paths` replace all paths. `super()` gives the first four among `files`.
---@class Sanity
---@field programs? (string|false)[]  `bin/NAME`
---@field headers? (string|false)[]  `include/NAME`
---@field libraries? (string|false)[]  `lib/libNAME.so`
---@field static_libraries? (string|false)[]  `lib/libNAME.a`
---@field files? (string|string[]|false)[]
---@field dirs? (string|string[]|false)[]  None may be empty
---@field commands? (Command|false)[]  Replaced by the recipe's `sanity_check_commands`
---@field always? (Command|false)[]  Run whatever the recipe says; the same command from several extensions runs once

---@class Module
---@field paths? table<string, string[]?>  Prepended. Relative ones are globs below the install, kept if they exist
---@field appended? table<string, string[]>  The same, appended
---@field vars? table<string, string?>
---@field pushed? table<string, string?>  The same, but unloading the module brings the earlier values back
---@field without? string[]  Standard variables to leave out, such as `CPATH`
---@field root? string  `EBROOT<NAME>`, if not the install folder
---@field version? string  `EBVERSION<NAME>`, if not the recipe's version
---@field host_files? string[]  Files of the operating system that the module stands for; it is stale once one changes
---@field alias_of? string  Write no module, but make the name an alias of this module

---@class Recipe
---@field name string
---@field version string
---@field versionsuffix string
---@field easyblocks table<string, boolean>  The main package's easyblock and its ancestors
---@field extensions {name: string, version: string}[]

---@alias SourceEntry string|table  As in a recipe's `sources`

--- The machine that reads a recipe.
---@class Host
---@field family string  The target's, such as `x86_64`
---@field filter_env_vars string[]  The variables that modules leave out
---@field has fun(path: string): boolean
---@field read fun(path: string): string?

---@class Access
---@field network? boolean
---@field writable? string[]

--- Options as values. A list item is one word, and is left out if it is nil or false. A key's value is text, a number,
--- a list of them, a boolean, or NONE to drop what a parent gave. They are added to the parent's, with no `super`.
---@alias Options fun(ctx: Context): table

--- One easyblock's function for a field that an ancestor `takes`.
---@class Definition
---@field call fun(): any
---@field at string  Its file, line and name, for errors

--- What an easyblock's file returns. The file's name is the easyblock's.
--- `sanity`, `module` and `import_check` also run without a build, so they cannot count on `ctx.state` or the source.
---@class Easyblock
---@field doc string
---@field parent? string  Default `EasyBlock`. A site's easyblock may name the built-in one that it shadows
---@field revision? integer  Raised when earlier installs are wrong, which makes them stale. A site's needs none
---@field parameters? table<string, Parameter>
---@field settings? table<string, Setting>
---@field defaults? table<string, any>  Other defaults for inherited parameters
---@field extension_defaults? table<string, any>  Defaults when it builds an extension, such as `source_tmpl`
--- More `sources` entries; runs while loading. `params` gives defaults too, but `pairs` lists only the recipe's own.
---@field sources? fun(params: table<string, any>): SourceEntry[]
--- Runs on the main package while its recipe loads. `params` replace the recipe's, and `templates` fill in `%(NAME)s`.
---@field adapt? fun(params: table<string, any>, host: Host): {params?: table, templates?: table<string, string>}
--- What the build needs beyond its sandbox, such as a cache that the site named.
---@field access? fun(ctx: {settings: Settings}, super: fun(): Access?): Access?
--- Variables for all steps from `prepare` on, set after the parent's. A list is joined by spaces, and false unsets.
---@field environment? fun(ctx: Context): table<string, string|number|false|table>
--- The further functions that descendants may define, for this one to read with `ctx:definitions`. False withdraws one.
---@field takes? table<string, boolean>
---@field configure_options? Options  Below ConfigureMake
---@field make_options? Options  Below ConfigureMake, for the make that builds, tests and installs
---@field cmake_options? Options  Below CMakeMake
---@field meson_options? Options  Below MesonNinja
---@field bazel_options? Options  Below Bazel
---@field steps? Steps
---@field sanity? fun(ctx: Context, super: fun(): Sanity): Sanity  For extensions and components, only `always` counts
---@field module? fun(ctx: Context, super: fun(): Module): Module  For extensions, asked once for each easyblock
---@field import_check? fun(ctx: Context, super: fun(): Command?): Command?  Shows that an extension can be used
--- The extensions that this one needs, by its own unpacked metadata; names that the recipe lacks are passed over.
--- With a list, it is built beside others once those are done. With nil, it waits for all before it, and is asked
--- again when it is built: that answer tells a later rebuild whether it can be kept.
---@field requires? fun(ctx: Context, super: fun(): string[]?): string[]?
--- Asked after `requires`: the extensions that it needs only when it is used. Those that require it wait for them.
---@field runs_with? fun(ctx: Context, super: fun(): string[]?): string[]?
--- The name that its own metadata gives this extension, by which later ones may require it.
---@field provides? fun(ctx: Context, super: fun(): string?): string?
--- The only paths in the install, absolute, that this extension's commands write. What it writes through `ctx` need not
--- be listed. A resumed build can then keep the extensions that were built beside one that failed.
---@field owns? fun(ctx: Context, super: fun(): string[]?): string[]?

---@class SourceFile
---@field filename string
---@field path string
---@field sha256 string
---@field generated boolean  It came from the easyblock's `sources`
---@field dir? string  Its top folder, once unpacked

---@class Dependency
---@field root string
---@field version string
---@field direct boolean
---@field module string  The name that it is loaded by
---@field build_only boolean
---@field toolchain boolean  It is the toolchain's module, or loaded by it

---@class Target
---@field name string
---@field family string
---@field gpu string|false  Under --accel, such as cc80
---@field features table<string, boolean>

---@class Toolchain
---@field name string  `system` for SYSTEM
---@field version string
---@field options table<string, any>  The recipe's `toolchainopts`, without defaults

---@class Settings
---@field cuda_compute_capabilities string[]  The site's, else the recipe's
---@field filter_env_vars string[]  The variables that modules leave out
---@field filtered_deps string[]  The recipe's dependencies that `--filter-deps` leaves to the system
---@field loads_build_deps boolean  False where an install is only checked, or only gets a module
---@field offline boolean
---@field rpath boolean
---@field sysroot string  The root folder of the system that is built for, if it is not `/`; otherwise empty
---@field site table<string, string>  From `--easyblock-setting=KEY=VALUE`

---@class RunOptions
---@field cwd? string  Default `ctx.srcdir`
---@field env? table<string, string|false|nil>  Changes to `ctx.env` for this command; false unsets
---@field stdin? string
---@field check? boolean  With false, a failure is returned instead of raised
--- Puts the run's shared cores into MAKEFLAGS. Only where `ctx.jobserver` is true, and in place of `-j`.
--- "cargo" puts them into CARGO_MAKEFLAGS instead.
---@field jobserver? "pipe"|"fifo"|"cargo"

---@class RunResult
---@field code integer
---@field output string  Standard output and error; the last 4 MB

---@class Context
---@field kind "main"|"component"|"extension"
---@field name string
---@field version string
---@field params table<string, any>  With defaults; templates are expanded on reading. Steps may assign to it
---@field given table<string, boolean>  The parameters that the recipe set
---@field recipe Recipe
---@field iteration integer  From 1. Each repeated build starts from freshly unpacked sources and fresh parameters
---@field installdir string
---@field builddir string  Where this component's sources are unpacked
---@field srcdir string  Where commands start: the top folder of the first source, then `start_dir`. May be assigned
---@field start_dir? string  What `srcdir` was after the patch step and `start_dir`; also `%(start_dir)s`
---@field tmpdir string
---@field download_cache string  Kept with the sources; writable only in `prefetch`
---@field sources SourceFile[]
---@field target Target
---@field toolchain Toolchain
---@field deps table<string, Dependency>  Every loaded dependency by name, indirect ones and the toolchain's too
---@field env table<string, string?>  The environment of commands, until this component is done. Nil or false unsets
---@field parallel integer  The most cores that this build may use
---@field memory? integer  The bytes that it may use
---@field jobserver boolean  Whether `RunOptions.jobserver` can be used
---@field rehearsal boolean  Under `-x`: commands and writes are shown, not done
---@field settings Settings
---@field state table  For passing values between this component's steps
local Context = {}

--- Whether a dependency is loaded, directly or not.
---@param name string
---@param range? string  And has a version in this range, such as `>=1.2 <2`
---@return boolean
function Context:has(name, range) end

--- Whether the recipe itself lists a dependency, and it is loaded.
---@param name string
---@return boolean
function Context:has_direct(name) end

--- The folder of a dependency, or a path below it; nil if it is not loaded.
---@param name string
---@param below? string
---@return string?
function Context:root(name, below) end

--- Whether this part's version is in a range: `>=A`, `<B` or both.
---@param range string
---@return boolean
function Context:version_is(range) end

--- Has the part built once for each item, and gives this build's. All lists of one part must have the same length.
--- A nil in the list is an error, and so is a call from what is not repeated, such as `post_install` or `sanity`.
---@generic T
---@param items T[]
---@return T
function Context:each(items) end

--- Whether the easyblock has this parameter. Reading or assigning one that it lacks is an error. A hook may read any,
--- and assign those that some easyblock has.
---@param parameter string
---@return boolean
function Context:declares(parameter) end

--- The functions of this name in the easyblock and its ancestors, the oldest ancestor's first.
---@param field string
---@return Definition[]
function Context:definitions(field) end

--- Runs an argument list, with no shell.
---@param args (string|number)[]
---@param options? RunOptions
---@return RunResult
function Context:run(args, options) end

--- Runs shell text through bash. Use `ebb.quote` on every path and name that goes into it.
---@param text string
---@param options? RunOptions
---@return RunResult
function Context:sh(text, options) end

--- Asks a program something, under `-x` too. Gives its trimmed standard output, or nil if it is absent or fails.
--- Answers are remembered for the build, by arguments, PATH and the program's file.
---@param args string[]
---@return string?
function Context:probe(args) end

--- Takes as many idle cores as there are, up to `ctx.parallel`, for a tool that cannot use the jobserver.
---@generic T
---@param work fun(cores: integer): T?
---@return T
function Context:with_cores(work) end

--- If the run builds this recipe for several targets, gives a folder that `work` has filled for one of them. The others
--- get the same folder, unless `work` ran a compiler or left a trace of its target. With nil, `work` was not called,
--- as is always so once the part has run a command.
---@param work fun(folder: string)
---@return string?
function Context:once_for_all_targets(work) end

--- Unpacks `sources` (default: all) into `into` (default: `ctx.builddir`) and sets each one's `dir`.
--- The first source's also sets `ctx.srcdir`. A file that is no archive is copied.
---@param sources? SourceFile[]
---@param into? string
function Context:unpack_sources(sources, into) end

--- The flags that make this compiler build for the target, as the wrappers pass them.
---@param compiler string  A program on PATH, such as `gcc`
---@return string
function Context:target_flags(compiler) end

--- The path of a program on `ctx.env.PATH`, passing over the compiler wrappers.
---@param program string
---@return string?
function Context:which(program) end

---@param text string
---@return string
function Context:expand(text) end

---@param text string
function Context:log(text) end

---@param text string
function Context:warn(text) end

--- Ends the build with this error.
---@param message string
---@param help? string
---@return any  It never returns, so it can end an `or`
function Context:fail(message, help) end

--- Gives `value`, or fails if it is nil or false. For what only a real build has: under `-x` it never fails.
---@generic T
---@param value T
---@param message string
---@param help? string
---@return T
function Context:expect(value, message, help) end

--- Fails unless the recipe or `--accept-eula-for` accepts the licence agreement of this software.
---@param name string
---@param address string  Where to read the agreement
function Context:expect_eula(name, address) end

-- Files. Relative paths start at `ctx.srcdir`. Whatever writes makes the folders that it needs.

---@param path string
---@return "file"|"dir"|nil kind  After following links
---@return boolean is_link
function Context:stat(path) end

---@param path string
---@return string?
function Context:read(path) end

---@param path string
---@param text string
---@param options? {append?: boolean, executable?: boolean}
function Context:write(path, text, options) end

---@param path string
function Context:mkdir(path) end

--- Makes `to` a copy of a file or folder, with modes and times. Folders are merged.
---@param from string
---@param to string
---@param options? {follow_links?: boolean}
function Context:copy(from, to, options) end

---@param from string
---@param to string
function Context:move(from, to) end

---@param path string
function Context:remove(path) end

---@param target string  Stored as it is
---@param link string
function Context:symlink(target, link) end

---@param path string
function Context:make_executable(path) end

--- Sorted absolute paths. `folder` (default `ctx.srcdir`) is taken literally; `*` matches no leading dot.
---@param pattern string
---@param folder? string
---@return string[]
function Context:glob(pattern, folder) end

--- The sorted names in a folder, hidden ones too.
---@param folder string
---@return string[]
function Context:list(folder) end

---@param path string
---@return string?
function Context:realpath(path) end

---@param path string
---@return string
function Context:sha256(path) end

--- Replaces every match of a regular expression (Rust's syntax; `^` and `$` match at lines; `${1}` in `replacement`).
--- In `replacement`, `$$` is a dollar sign, and a group that the expression lacks is an error.
---@param path string
---@param regex string
---@param replacement string
---@param options? {optional?: boolean}  Unless it is optional, finding no match is an error
---@return integer matches
function Context:substitute(path, regex, replacement, options) end

ebb = {}

--- `text` as one word of shell text.
---@param text string|number
---@return string
function ebb.quote(text) end

--- The text of a file below lib/, such as `lib/python/check.py`.
---@param path string
---@return string
function ebb.resource(path) end

--- Only in hooks: a variable of the user's environment. Its name must be written out, so that it counts as an input.
---@param name string
---@return string?
function ebb.getenv(name) end

--- Splits shell text into words.
---@param text string
---@return string[]
function ebb.words(text) end

--- Like `pairs`, in the order of the keys.
---@generic K, V
---@param map table<K, V>
---@return fun(): K, V
function ebb.sorted_pairs(map) end

--- Compares versions by their numbers and words: negative, zero or positive.
---@param a string
---@param b string
---@return integer
function ebb.compare_versions(a, b) end

--- The first match of a regular expression in Rust's syntax, then its groups; nil if there is none.
---@param text string
---@param regex string
---@return string?, string?...
function ebb.match(text, regex) end

---@param value any
---@return string
function ebb.to_json(value) end

---@param text string
---@return any
function ebb.from_json(text) end
