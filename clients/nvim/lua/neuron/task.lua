--- Work that waits for the daemon, written as coroutines so that the editor never does.
local M = {}

---@class neuron.Error
---@field code? string
---@field message string
---@field hint? string
---@field paths? string[]

--- On one line, since a second would bring up a prompt in the middle of typing.
---@param text string
---@param level? integer
function M.say(text, level)
  local line = vim.fn.strtrans("neuron: " .. text)
  if #vim.api.nvim_list_uis() > 0 and vim.fn.strdisplaywidth(line) > vim.v.echospace then
    line = vim.fn.strcharpart(line, 0, vim.v.echospace - 1) .. "…"
  end
  vim.notify(line, level or vim.log.levels.INFO)
end

--- Ends the running task with a message for the person.
---@param message string
function M.fail(message)
  error({ message = message }, 0)
end

---@param problem any A `neuron.Error`, or whatever else was raised.
---@return string
function M.describe(problem)
  if type(problem) ~= "table" then
    return tostring(problem)
  end
  return problem.message .. (problem.hint and "; " .. problem.hint or "")
end

---@param work async fun(...)
function M.run(work, ...)
  coroutine.wrap(function(...)
    local ok, problem = pcall(work, ...)
    if not ok then
      M.say(M.describe(problem), vim.log.levels.WARN)
    end
  end)(...)
end

--- Returns what `start` passes to its callback, which may be called from anywhere.
---@async
---@param start fun(resume: fun(...))
---@return any ...
function M.await(start)
  local own = coroutine.running()
  start(vim.schedule_wrap(function(...)
    assert(coroutine.resume(own, ...))
  end))
  return coroutine.yield()
end

--- A function that runs `work` as a task. Calls that come while it runs make it run once more.
---@param work async fun()
---@return fun()
function M.coalesced(work)
  local running, wanted = false, false
  return function()
    wanted = true
    if running then
      return
    end
    running = true
    M.run(function()
      local ok, problem = true, nil
      while wanted do
        wanted = false
        ok, problem = pcall(work)
      end
      running = false
      -- A lost connection is shown in other ways.
      if not ok and not (type(problem) == "table" and problem.code == "daemon") then
        error(problem, 0)
      end
    end)
  end
end

return M
