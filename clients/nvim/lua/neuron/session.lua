--- This editor's binding to a project and a thread, and the connections that go with it.
local buffers = require("neuron.buffers")
local config = require("neuron.config")
local link = require("neuron.link")
local rpc = require("neuron.rpc")
local task = require("neuron.task")

local M = {}

local RECONNECT = 250

--- The same for as long as this process lives, and for no other.
local NAME = ("nvim-%d-%x"):format(vim.uv.os_getpid(), os.time())

---@class neuron.Session
---@field place table
---@field project string
---@field thread string
---@field provider? string
---@field socket string
---@field is_owner boolean
---@field is_bound boolean Not after `:NeuronUnbind`, when its loaded files are only kept from being written.
---@field link? neuron.Link
---@field requests? neuron.Connection Also brings the project's events.

---@type neuron.Session?
M.current = nil

--- Each is called with every event of the project's, and without one when the session itself changes.
---@type table<string, fun(event?: table)>
M.listeners = {}

---@param event? table
local function announce(event)
  for _, listener in pairs(M.listeners) do
    listener(event)
  end
end

--- Starts the daemon if need be.
---@async
---@return string socket
local function find_daemon()
  if vim.fn.executable(config.command) == 0 then
    task.fail(("cannot find %s; see :checkhealth neuron"):format(config.command))
  end
  local ended = task.await(function(resume)
    vim.system(
      { config.command, "--json", "rpc" },
      { stdin = '{"jsonrpc":"2.0","id":1,"method":"daemon.status"}\n' },
      resume
    )
  end)
  local ok, reply = pcall(vim.json.decode, ended.stdout)
  if not ok or not reply.result then
    error(
      ok and reply.error and (reply.error.data or reply.error)
        or { message = "cannot start the daemon: " .. ended.stderr },
      0
    )
  end
  return rpc.text(reply.result.socket)
end

---@param session neuron.Session
local function disconnect(session)
  local old_link, old_requests = session.link, session.requests
  session.link, session.requests = nil, nil
  if old_link and old_requests then
    old_link:close()
    old_requests:close()
  end
end

---@type async fun(session: neuron.Session)
local connect

--- It starts no daemon: one that is gone may have been stopped on purpose.
---@param session neuron.Session
local function keep_trying(session)
  vim.defer_fn(function()
    task.run(function()
      if M.current == session and not session.link and not pcall(connect, session) then
        keep_trying(session)
      end
    end)
  end, RECONNECT)
end

function connect(session)
  local requests
  local on_closed = vim.schedule_wrap(function()
    if session.requests == requests then
      disconnect(session)
      announce()
      keep_trying(session)
    end
  end)
  requests = rpc.connect(session.socket, {
    closed = on_closed,
    notification = vim.schedule_wrap(function(method, event)
      if method == "event" and M.current == session then
        announce(event)
      end
    end),
  })
  local ok, problem = pcall(function()
    requests:call("events.subscribe", { place = session.place })
    if session.link then
      return requests:close()
    end
    local attached = link.attach(session.socket, { place = session.place, editor = NAME }, function(is_owner)
      session.is_owner = is_owner
      announce()
    end, on_closed)
    disconnect(session)
    session.link, session.requests, session.project = attached, requests, attached.project
  end)
  if not ok then
    requests:close()
    error(problem, 0)
  end
  announce()
end

---@return neuron.Session
function M.bound()
  local session = M.current
  if not session or not session.is_bound then
    task.fail("this editor is not bound; use :NeuronBind")
  end
  return session --[[@as neuron.Session]]
end

--- A request about the bound project.
---@async
---@param method string
---@param params? table
---@return any result
---@return string data
function M.call(method, params)
  local session = M.current or M.bound()
  local placeless = method == "approveAndApply" or method == "review.diff"
  local requests = session.requests or error({ code = "daemon", message = "the daemon is not connected" }, 0)
  return requests:call(
    method,
    vim.tbl_extend("error", params or {}, { place = not placeless and session.place or nil })
  )
end

--- For what the person has asked for, which is reason enough to start the daemon.
---@async
---@return neuron.Session
function M.ready()
  local session = M.bound()
  if not session.link then
    session.socket = find_daemon()
    connect(session)
  end
  return session
end

--- What a provider is run with.
---@return table
function M.sender()
  local environment = vim.tbl_map(rpc.bytes, vim.fn.environ())
  -- This editor's own socket.
  environment.NVIM = nil
  local umask = table.concat(vim.fn.readfile("/proc/self/status"), "\n"):match("Umask:%s*(%d+)")
  return { environment = environment, umask = umask and tonumber(umask, 8) }
end

--- Gives the project up without waiting, as the editor must when it exits.
local function leave()
  local session = M.current
  M.current = nil
  if session and session.link then
    session.link.connection:send("editor.release", { place = session.place, editor = NAME })
    disconnect(session)
  elseif session and session.is_owner then
    local request = { jsonrpc = "2.0", method = "editor.release", params = { place = session.place, editor = NAME } }
    vim.system(
      { config.command, "rpc" },
      { stdin = vim.json.encode(request) .. "\n", detach = true, stdout = false, stderr = false }
    )
  end
end

---@async
---@param thread? string
---@param provider? string
---@param force boolean Take the project from another editor that is still connected.
function M.bind(thread, provider, force)
  local cwd, session = buffers.real_path(vim.fn.getcwd()), M.current
  local socket = find_daemon()
  if not (session and vim.fs.relpath(session.project, cwd)) then
    leave()
    vim.tbl_map(buffers.agrees, vim.api.nvim_list_bufs())
    local home = vim.env.HOME and rpc.bytes(buffers.real_path(vim.env.HOME))
    local place = { cwd = rpc.bytes(cwd), home = home }
    session = { place = place, project = cwd, thread = "main", socket = socket, is_owner = false, is_bound = true }
  end
  ---@cast session -nil
  if not session.link then
    connect(session)
  end
  session.place.cwd = rpc.bytes(session.project)
  M.current = session
  -- The daemon says whether that is a thread's name.
  M.call("log", { thread = thread, limit = 0 })
  session.thread, session.provider, session.is_bound = thread or session.thread, provider or session.provider, true

  vim.api.nvim_create_autocmd("VimLeavePre", {
    group = vim.api.nvim_create_augroup("neuron.session", {}),
    callback = function()
      -- An editor that is dying has not saved or discarded anything.
      if vim.v.dying == 0 or not vim.fn.getbufinfo({ bufmodified = 1 })[1] then
        leave()
      end
    end,
  })
  local private = vim.tbl_map(rpc.bytes, buffers.private_directories())
  session.is_owner = M.call("editor.claim", { editor = NAME, force = force, private = private })
  announce()
  if session.is_owner then
    task.say(("bound to thread %s of %s"):format(session.thread, vim.fn.fnamemodify(session.project, ":~")))
  else
    task.say("another editor has this project; :NeuronBind! takes it over", vim.log.levels.WARN)
  end
end

---@async
---@param wholly boolean Also stop keeping the loaded files from being written.
function M.unbind(wholly)
  if wholly then
    leave()
  else
    local session = M.ready()
    M.call("editor.release", { editor = NAME })
    session.is_bound, session.is_owner = false, false
  end
  announce()
  task.say(wholly and "unbound" or "unbound; changes to files that are loaded here wait, until :NeuronUnbind!")
end

return M
