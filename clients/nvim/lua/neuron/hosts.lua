--- Asks the person whether a turn may reach a host.
local session = require("neuron.session")
local task = require("neuron.task")

local ANSWERS = {
  { answer = "no", label = "No" },
  { answer = "once", label = "Allow once" },
  { answer = "project", label = "Allow for this project" },
  { answer = "everywhere", label = "Allow everywhere" },
}

--- Milliseconds between looks at the editor's mode, while a question waits.
local MODE_CHECK = 100

---@async
---@return { turn: string, thread: string, host: string }?
local function next_question()
  local current = session.current
  return current and current.link and current.is_owner and session.call("hosts.questions").questions[1] or nil
end

--- The question waits for Normal mode, so that typed text is not taken for an answer.
local ask_all = task.coalesced(function()
  local question = next_question()
  while question do
    if vim.api.nvim_get_mode().mode == "n" then
      local choice = task.await(function(resume)
        vim.ui.select(ANSWERS, {
          prompt = ("%s (%s) wants to reach %s"):format(question.turn, question.thread, question.host),
          format_item = function(item)
            return item.label
          end,
        }, resume)
      end)
      session.call("hosts.answer", { host = question.host, answer = choice and choice.answer or "no" })
    else
      task.await(function(resume)
        vim.defer_fn(resume, MODE_CHECK)
      end)
    end
    question = next_question()
  end
end)

session.listeners.hosts = function(event)
  if not event or event.kind == "question" then
    ask_all()
  end
end
