--- One connection to the daemon: JSON-RPC, a message to a line.
local task = require("neuron.task")

local M = {}

---@alias neuron.Bytes string|{ base64: string }

local GONE = { code = "daemon", message = "the connection to the daemon was lost" }

--- JSON holds only UTF-8, and Lua cannot quickly tell whether a string is.
---@param text string
---@return neuron.Bytes
function M.bytes(text)
  return text:find("[\128-\255]") and { base64 = vim.base64.encode(text) } or text
end

---@param bytes neuron.Bytes
---@return string
function M.text(bytes)
  return type(bytes) == "table" and vim.base64.decode(bytes.base64) or bytes --[[@as string]]
end

---@class neuron.Handlers Both are called from libuv, where most of the editor is out of reach.
---@field notification? fun(method: string, params: table)
---@field closed? fun()

---@class neuron.Connection
---@field private pipe uv.uv_pipe_t
---@field private handlers neuron.Handlers
---@field private waiting { resume: function, data: string[] }[] The daemon answers in order.
---@field private pieces string[] Of a line that is not yet whole.
local Connection = {}
Connection.__index = Connection

---@async
---@param socket string
---@param handlers? neuron.Handlers
---@return neuron.Connection
function M.connect(socket, handlers)
  local pipe = assert(vim.uv.new_pipe())
  if task.await(function(resume)
    pipe:connect(socket, resume)
  end) then
    pipe:close()
    error(GONE, 0)
  end
  local self = setmetatable({ pipe = pipe, handlers = handlers or {}, waiting = {}, pieces = {} }, Connection)
  pipe:read_start(function(_, chunk)
    self:read(chunk)
  end)
  return self
end

---@package
---@param chunk? string
function Connection:read(chunk)
  if not chunk then
    return self:close()
  end
  for piece, ending in chunk:gmatch("([^\n]*)(\n?)") do
    table.insert(self.pieces, piece)
    if ending ~= "" and not self.pipe:is_closing() then
      local line = table.concat(self.pieces)
      self.pieces = {}
      self:receive(vim.json.decode(line, { luanil = { object = true } }))
    end
  end
end

---@private
---@param message table
function Connection:receive(message)
  local first = self.waiting[1]
  if message.method == "data" and first then
    table.insert(first.data, M.text(message.params.bytes))
  elseif message.method and self.handlers.notification then
    self.handlers.notification(message.method, message.params)
  elseif not message.method and first then
    table.remove(self.waiting, 1)
    first.resume(message.error and message.error.data, message.result, table.concat(first.data))
  end
end

--- Without an id, it gets no reply.
---@param method string
---@param params table
---@param id? integer
function Connection:send(method, params, id)
  if not self.pipe:is_closing() then
    self.pipe:write({ vim.json.encode({ jsonrpc = "2.0", id = id, method = method, params = params }), "\n" })
  end
end

--- Raises the daemon's error document.
---@async
---@param method string
---@param params table
---@return any result
---@return string data What came before the reply.
function Connection:call(method, params)
  if self.pipe:is_closing() then
    error(GONE, 0)
  end
  self:send(method, params, 1)
  local problem, result, data = task.await(function(resume)
    table.insert(self.waiting, { resume = resume, data = {} })
  end)
  if problem then
    error(problem, 0)
  end
  return result, data
end

function Connection:close()
  if self.pipe:is_closing() then
    return
  end
  self.pipe:close()
  for _, waiter in ipairs(self.waiting) do
    waiter.resume(GONE)
  end
  self.waiting = {}
  if self.handlers.closed then
    self.handlers.closed()
  end
end

return M
