--- The quickfix list: what a check printed, and what a turn's agent or its merge has found.
local rpc = require("neuron.rpc")
local session = require("neuron.session")
local task = require("neuron.task")

local M = {}

--- The entries for a command's output, as the person's 'errorformat' reads it.
---@param directory string Where the command ran.
---@param output string
---@return table[]
function M.of_output(directory, output)
  local plain = output:gsub("\27%[[%d;]*m", "")
  local lines = vim.split("neuron-store ran in " .. directory .. "\n" .. plain, "\r?\n", { trimempty = true })
  local items = vim.fn.getqflist({ lines = lines, efm = "%Dneuron-store ran in %f," .. vim.o.errorformat }).items
  return vim.list_slice(items, 2)
end

--- An entry for each `PATH:LINE` in an agent's prose that names a file of the project.
---@param project string
---@param prose string
---@return table[]
local function of_prose(project, prose)
  local items = {}
  for line in vim.gsplit(prose, "\n") do
    for word in line:gmatch("[^%s`'\"()%[%]]+") do
      local name, number = word:match("^([^:]+):(%d%d?%d?%d?%d?%d?%d?)")
      local whole = name and (vim.startswith(name, "/") and name or project .. "/" .. name)
      local file = whole and vim.fs.normalize(whole, { expand_env = false })
      if file and vim.startswith(file, project .. "/") and vim.fn.filereadable(file) == 1 then
        table.insert(items, { filename = file, lnum = tonumber(number), text = vim.trim(line) })
      end
    end
  end
  return items
end

--- Lists what holds a turn, what its failed checks printed, and the places that its agent's answer names.
---@async
---@param id? string Without one, the thread's newest turn.
function M.findings(id)
  local bound = session.ready()
  local turn = id and session.call("show", { id = id })
    or session.call("log", { thread = bound.thread, limit = 1 }).turns[1]
  if not turn or not turn.changes then
    return task.fail("there is no such turn")
  end
  local items = {}
  for _, reason in ipairs(turn.reasons) do
    if reason.path then
      table.insert(items, { filename = bound.project .. "/" .. rpc.text(reason.path), lnum = 1, text = reason.code })
    end
  end
  for _, check in ipairs(turn.checks or {}) do
    if check.current and check.exit_code ~= 0 then
      table.insert(items, { text = ("%s exited with %d"):format(table.concat(check.command, " "), check.exit_code) })
      vim.list_extend(items, M.of_output(bound.project, check.output or ""))
    end
  end
  local answer = turn.answer ~= "" and turn.answer
    or turn.answers and rpc.text(session.call("turn.output", { id = turn.id }).output)
  vim.list_extend(items, of_prose(bound.project, answer or ""))
  if not items[1] then
    return task.say(turn.id .. " has no findings")
  end
  vim.fn.setqflist({}, " ", { title = "neuron: " .. turn.id, items = items })
  vim.cmd("botright copen")
end

return M
