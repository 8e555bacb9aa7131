--- Sending messages, and the draft of the next one.
local config = require("neuron.config")
local kept = require("neuron.kept")
local scratch = require("neuron.scratch")
local session = require("neuron.session")
local status = require("neuron.status")
local task = require("neuron.task")

local M = {}

---@param current neuron.Session
---@return string[]
local function key_of(current)
  return { "draft", current.project, current.thread }
end

---@return string
local function new_delivery()
  return "nvim-" .. vim.text.hexencode(assert(vim.uv.random(12)))
end

---@param buf integer
---@return string
local function text_in(buf)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), "\n")
end

--- A draft keeps its delivery id for as long as its text, so sending it twice makes one message.
---@param buf integer
---@param delivery? string
---@return { text?: string, delivery?: string }
local function keep(buf, delivery)
  local key, text = vim.b[buf].neuron_draft, text_in(buf)
  local draft = kept.read(key)
  if (draft.text or "") ~= text or delivery then
    draft = text == "" and {} or { text = text, delivery = delivery or new_delivery() }
    kept.write(key, draft)
  end
  return draft
end

---@param buf integer
---@param text string
local function fill(buf, text)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(text, "\n"))
end

--- The bound thread's composer.
---@return integer
function M.buffer()
  local current = session.bound()
  local buf, is_new = scratch.named(("compose/%s%s"):format(current.thread, current.project))
  if not is_new then
    return buf
  end
  vim.b[buf].neuron_draft = key_of(current)
  fill(buf, kept.read(key_of(current)).text or "")
  vim.bo[buf].filetype = "markdown"
  local function keep_if_loaded()
    if vim.api.nvim_buf_is_loaded(buf) then
      keep(buf)
    end
  end
  vim.api.nvim_buf_attach(buf, false, { on_lines = vim.schedule_wrap(keep_if_loaded) })
  vim.api.nvim_create_autocmd("BufUnload", { buffer = buf, callback = keep_if_loaded })
  vim.keymap.set("n", "<CR>", "<Plug>(neuron-send)", { buffer = buf })
  return buf
end

--- Adds to the draft.
---@param text string
---@param delivery? string Kept if the draft is then only that text.
function M.append(text, delivery)
  local buf = M.buffer()
  local before = text_in(buf)
  fill(buf, before == "" and text or before .. "\n\n" .. text)
  keep(buf, before == "" and delivery or nil)
end

function M.discard()
  fill(M.buffer(), "")
  keep(M.buffer())
end

---@async
---@param text string
---@param delivery string
local function deliver(text, delivery)
  local current = session.ready()
  local provider = current.provider or not (status.thread and status.thread.provider) and config.provider or nil
  local message = session.call(
    "thread.send",
    { thread = current.thread, text = text, delivery = delivery, provider = provider, sender = session.sender() }
  )
  task.say(("sent %s"):format(message.id))
end

--- What cannot be sent goes into the draft.
---@async
---@param text string
function M.send(text)
  local delivery = new_delivery()
  local ok, problem = pcall(deliver, text, delivery)
  if not ok then
    M.append(text, delivery)
    task.fail("kept in :NeuronCompose: " .. task.describe(problem))
  end
end

--- The draft is cleared only once the daemon has the message, and only if it is still that text.
---@async
function M.send_draft()
  local buf = M.buffer()
  local draft = keep(buf)
  deliver(draft.text or "", draft.delivery or new_delivery())
  if vim.api.nvim_buf_is_loaded(buf) and text_in(buf) == draft.text then
    fill(buf, "")
    keep(buf)
  end
end

return M
