--- Runs a check in the sandbox, on the thread's newest turn or on the text in the buffers.
local buffers = require("neuron.buffers")
local config = require("neuron.config")
local quickfix = require("neuron.quickfix")
local session = require("neuron.session")
local task = require("neuron.task")

local M = {}

--- What each unsaved file of the project would be saved as, by its path from the project's top.
---@param project string
---@return table<string, string>
local function unsaved_texts(project)
  local texts = {}
  for path, bufs in pairs(buffers.loaded()) do
    local buf = vim.iter(bufs):find(function(each)
      return vim.bo[each].modified
    end)
    if buf and vim.startswith(path, project .. "/") then
      local options = vim.bo[buf]
      local line_end = options.fileformat == "dos" and "\r\n" or "\n"
      local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), line_end)
      local has_end = (options.endofline or options.fixendofline) and not buffers.is_empty(buf)
      texts[path:sub(#project + 2)] = (options.bomb and "\u{feff}" or "") .. text .. (has_end and line_end or "")
    end
  end
  return texts
end

--- Names the files whose unsaved text a check would get, and asks.
---@async
---@param texts table<string, string>
---@return boolean
local function may_share(texts)
  local paths = vim.tbl_keys(texts)
  table.sort(paths)
  local prompt = vim.fn.strtrans("The check, and no agent, gets the unsaved text of: " .. table.concat(paths, ", "))
  return task.await(function(resume)
    vim.ui.select({ "Run it", "Cancel" }, { prompt = prompt }, resume)
  end) == "Run it"
end

---@async
---@param line string For the shell. If it is empty, the policy's check is run.
---@param with_unsaved boolean
function M.run(line, with_unsaved)
  local bound = session.ready()
  local command, input = { config.command, "check", "--thread=" .. bound.thread }, nil
  if with_unsaved then
    local texts = unsaved_texts(bound.project)
    if not next(texts) then
      task.fail("no file of the project has unsaved text")
    elseif not may_share(texts) then
      return
    end
    table.insert(command, "--unsaved")
    input = vim.json.encode(texts)
  end
  if line ~= "" then
    vim.list_extend(command, { "--", "sh", "-c", line })
  end
  task.say("checking")
  local ended = task.await(function(resume)
    vim.system(command, { cwd = bound.project, stdin = input }, resume)
  end)
  if ended.code == 0 and ended.signal == 0 then
    return task.say("the check passed")
  end
  -- The person may be typing by now, so the list does not take the cursor.
  local items = quickfix.of_output(bound.project, ended.stdout .. "\n" .. ended.stderr)
  vim.fn.setqflist({}, " ", { title = "neuron: check", items = items })
  task.say("the check failed; :copen shows why", vim.log.levels.WARN)
end

return M
