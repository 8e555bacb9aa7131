--- The commands and `<Plug>` mappings. Nothing else is loaded until one is used.
local M = {}

---@class neuron.Invocation
---@field args string
---@field fargs string[]
---@field bang boolean
---@field range integer
---@field line1 integer
---@field line2 integer

--- The selection or range, taken before anything can change it.
---@param call neuron.Invocation
---@return string?
local function attachment(call)
  local selection, project = require("neuron.selection"), require("neuron.session").bound().project
  return selection.current(project) or call.range > 0 and selection.range(call.line1, call.line2, project) or nil
end

local ACTIONS = {
  "accept",
  "approve",
  "close",
  "exclude",
  "finish",
  "instruct",
  "mine",
  "next",
  "previous",
  "reject",
  "rollback",
  "theirs",
}

---@type table<string, { desc: string, options: table, run: async fun(call: neuron.Invocation) }>
local COMMANDS = {
  Bind = {
    desc = "Bind this editor to the project, with [thread] and [provider]",
    options = { nargs = "*", bang = true },
    run = function(call)
      require("neuron.status")
      require("neuron.hosts")
      require("neuron.session").bind(call.fargs[1], call.fargs[2], call.bang)
    end,
  },
  Unbind = {
    desc = "Give the project up",
    options = { bang = true },
    run = function(call)
      require("neuron.session").unbind(call.bang)
    end,
  },
  Send = {
    desc = "Send a message, with the selected text",
    options = { nargs = "?", range = true },
    run = function(call)
      if vim.b.neuron_draft and call.args == "" then
        return require("neuron.compose").send_draft()
      end
      local attached = attachment(call)
      local text = call.args ~= "" and call.args
        or require("neuron.task").await(function(resume)
          vim.ui.input({ prompt = "Message: " }, resume)
        end)
      if text and (text ~= "" or attached) then
        require("neuron.compose").send(vim.trim(text .. (attached and "\n\n" .. attached or "")))
      end
    end,
  },
  Compose = {
    desc = "Write a message, starting with the selected text; with !, discard the draft",
    options = { bang = true, range = true },
    run = function(call)
      local compose, attached = require("neuron.compose"), attachment(call)
      if call.bang then
        compose.discard()
      end
      if attached then
        compose.append(attached .. "\n")
      end
      vim.api.nvim_set_current_win(require("neuron.panel").open())
      vim.cmd("normal! G$")
    end,
  },
  Status = {
    desc = "Show the thread in the side window; with !, close that",
    options = { bang = true },
    run = function(call)
      if call.bang then
        return require("neuron.panel").close()
      end
      require("neuron.panel").open()
      require("neuron.session").ready()
    end,
  },
  Review = {
    desc = "Review a turn, or act on the one under review",
    options = {
      nargs = "?",
      complete = function(start)
        return vim.tbl_filter(function(action)
          return vim.startswith(action, start)
        end, ACTIONS)
      end,
    },
    run = function(call)
      local review, word, rest = require("neuron.review"), call.args:match("^(%S*)%s*(.*)$")
      if word == "finish" or word == "rollback" then
        require("neuron.verbs").recover(word)
      elseif review.actions[word] then
        require("neuron.session").ready()
        review.actions[word](rest)
      else
        review.open(word ~= "" and word or nil)
      end
    end,
  },
  Blame = {
    desc = "Show which turn wrote each line of this file",
    options = {},
    run = function()
      require("neuron.blame").open()
    end,
  },
  Findings = {
    desc = "List a turn's failed checks, and the places that its answer names, in the quickfix list",
    options = { nargs = "?" },
    run = function(call)
      require("neuron.quickfix").findings(call.fargs[1])
    end,
  },
  Check = {
    desc = "Run [command] on the newest turn; with !, on the files with their unsaved text",
    options = { nargs = "?", bang = true, complete = "shellcmdline" },
    run = function(call)
      require("neuron.check").run(call.args, call.bang)
    end,
  },
  Retry = {
    desc = "Merge the held turn again",
    options = {},
    run = function()
      require("neuron.verbs").retry()
    end,
  },
  Cancel = {
    desc = "Stop the running or held turn, or take [message] out of the queue",
    options = { nargs = "?" },
    run = function(call)
      require("neuron.verbs").cancel(call.fargs[1])
    end,
  },
  Undo = {
    desc = "Take back the thread's last change, in every file; with !, put it back",
    options = { bang = true },
    run = function(call)
      require("neuron.verbs").undo(call.bang)
    end,
  },
}

function M.define()
  for name, command in pairs(COMMANDS) do
    vim.api.nvim_create_user_command("Neuron" .. name, function(call)
      require("neuron.task").run(command.run, call)
    end, vim.tbl_extend("error", command.options, { desc = command.desc }))
    local modes = command.options.range and { "n", "x", "s" } or "n"
    vim.keymap.set(
      modes,
      ("<Plug>(neuron-%s)"):format(name:lower()),
      ("<Cmd>Neuron%s<CR>"):format(name),
      { desc = command.desc }
    )
  end
end

return M
