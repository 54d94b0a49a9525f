-- Counting the failures in the output of PyTorch's test/run_test.py, from 1.12 on.
--
-- That script runs each file of tests, a suite, as a program of its own. Later versions run each suite twice,
-- first for the tests that must be alone.
--
--   Running test_nn 1/2 ... [2025-01-01 12:00:00]
--   PRINTING LOG FILE of test_nn 1/2 (PATH)             from 1.13 on
--   ===== 2 failed, 128 passed in 3.43s =====           or another of the summaries below
--   FINISHED PRINTING LOG FILE of test_nn 1/2 (PATH)    from 1.13 on
--   test_nn 1/2 failed!                                 and once more when all suites have run

local torch_tests = {}

--- For `grep -E`: the lines that `read` needs. The whole output runs to hundreds of megabytes.
torch_tests.TELLING = "^(Running [^ ]+( [0-9/]+)? \\.\\.\\.|FAILED \\(|OK( \\(|$)|=+ .* in [0-9]|No stepcurrent file)"
  .. "|PRINTING LOG FILE of| failed!|unit test\\(s\\) failed|tests failed consistently|during collection"

---@param text string
---@param patterns string[]
---@return integer
local function sum_of(text, patterns)
  local sum = 0
  for _, pattern in ipairs(patterns) do
    sum = sum + (tonumber(text:match(pattern)) or 0)
  end
  return sum
end

--- The number of failed tests, if the line is a summary. Of several, the last is the one that covers retries.
---@param line string
---@return integer?
local function failures_in(line)
  local consistent = line:match("^The following tests failed consistently: (.*)")
  if consistent then
    return select(2, consistent:gsub("', '", "")) + 1
  elseif line:find("^AssertionError: %d+ unit test%(s%) failed") then
    return sum_of(line, { "(%d+) unit" })
  elseif line:find("^FAILED %(") or line:find("^OK") then
    return sum_of(line, { "%(failures=(%d+)", "errors=(%d+)", "unexpected successes=(%d+)" })
  elseif line:find("^=+ .* in %d") then
    return sum_of(line, { "(%d+) failed", "(%d+) error" })
  end
end

---@class FailedSuite
---@field name string  With its shard, as in `test_nn 1/2`
---@field count? integer  Nil if the suite did not run to its end, so that any number of its tests may be broken
---@field signal? string

---@param text string
---@return FailedSuite[] suites  In the order of the output
---@return boolean is_complete  The script came to its closing list of failed suites
function torch_tests.read(text)
  local known, suites, is_complete = {}, {}, false
  local last, is_broken, in_log_file = nil, false, false
  local function close(suite)
    suite.count, suite.is_broken = suite.count + (last or 0), suite.is_broken or is_broken
    last, is_broken = nil, false
  end

  for line in text:gmatch("[^\r\n]+") do
    local _, started = ebb.match(line, [[^Running (\S+(?: \d+/\d+)?) \.\.\.]])
    local _, finished, printed = ebb.match(line, [[(FINISHED )?PRINTING LOG FILE of (\S+(?: \d+/\d+)?)]])
    local _, failed = ebb.match(line, [[^(\S+(?: \d+/\d+)?) failed!]])
    local name = started or printed or failed or ""
    local suite = known[name] or { name = name, count = 0 }
    known[name] = suite
    if started then
      suite.is_real, suite.is_reported = true, false
      -- Suites run side by side, so news of one may turn up within the log file of another.
      if not in_log_file then
        last, is_broken = nil, false
      end
    elseif finished then
      in_log_file, is_broken = false, is_broken or not last
      close(suite)
    elseif printed then
      in_log_file, last, is_broken = true, nil, false
    elseif failed then
      is_complete = is_complete or suite.is_real and suite.is_reported or false
      -- A test's own message may look the same, but the closing list does not repeat it.
      if (suite.is_real or suite.is_reported) and not suite.is_listed then
        suites[#suites + 1], suite.is_listed = suite, true
      end
      suite.is_reported, suite.signal = true, suite.signal or line:match("Received signal: (%w+)")
      if suite.is_real and not in_log_file then
        close(suite)
      end
    elseif line:find("^No stepcurrent file") or line:find("^!+ Interrupted: %d+ errors? during collection") then
      is_broken = true
    else
      last = failures_in(line) or last
    end
  end

  for _, suite in ipairs(suites) do
    suite.count = not suite.signal and not suite.is_broken and suite.count > 0 and suite.count or nil
  end
  return suites, is_complete
end

--- Fails the step unless the recipe's limits cover what went wrong in a run that did not succeed.
---@param ctx Context
---@param code integer  The exit code of the test command
---@param text string
function torch_tests.judge(ctx, code, text)
  local suites, is_complete = torch_tests.read(text)
  local total, counted, uncounted = 0, {}, {}
  for _, suite in ipairs(suites) do
    total = total + (suite.count or 0)
    local detail = suite.count or suite.signal
    table.insert(suite.count and counted or uncounted, suite.name .. (detail and (" (%s)"):format(detail) or ""))
  end
  local failures = ("%d of PyTorch's tests failed, in %s"):format(total, table.concat(counted, ", "))
  local crashes = "these test suites did not run to their end: " .. table.concat(uncounted, ", ")
  local advice = "read the log; if that is harmless, %s, or give --ignore-test-failure"
  local most, most_crashes = ctx.params.max_failed_tests, ctx.params.allow_missing_failures

  if code ~= 1 or not is_complete then
    local message = "PyTorch's tests ended with exit code %d before they had listed their failures"
    ctx:fail(message:format(code), "read the log; runtest must start run_test.py with --continue-through-error")
  elseif most_crashes ~= true and #uncounted > (most_crashes or 0) then
    ctx:fail(crashes .. (total > 0 and "; and " .. failures or ""), advice:format("add them to excluded_tests"))
  elseif total > most then
    ctx:fail(("%s; the recipe allows %d"):format(failures, most), advice:format("raise max_failed_tests"))
  end
  if #uncounted > 0 then
    ctx:warn(crashes)
  end
  if total > 0 then
    ctx:warn(("%s; the recipe allows %d"):format(failures, most))
  end
end

return torch_tests
