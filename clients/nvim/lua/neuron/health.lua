--- `:checkhealth neuron`.
local config = require("neuron.config")

local M = {}

local function check_program()
  if vim.fn.executable(config.command) == 0 then
    return vim.health.error(
      ("%s is not on PATH"):format(config.command),
      "Run `make install`, or set `command` in setup()."
    )
  end
  vim.health.ok(vim.trim(vim.system({ config.command, "--version" }):wait().stdout or ""))
  local ok, report = pcall(
    vim.json.decode,
    vim.system({ config.command, "--json", "doctor" }):wait(20000).stdout,
    { luanil = { object = true } }
  )
  if not (ok and report.checks) then
    return vim.health.error("`neuron-store doctor` gave no report", "Run it in a terminal.")
  end
  for _, check in ipairs(report.checks) do
    if check.ok then
      vim.health.ok(check.name)
    else
      (report.ok and vim.health.warn or vim.health.error)(check.name, check.hint)
    end
  end
end

function M.check()
  vim.health.start("neuron-store")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or later is needed")
  end
  check_program()

  vim.health.start("This editor")
  local line = require("neuron").statusline()
  vim.health.info(line ~= "" and line or "It is not bound. :NeuronBind binds it.")
  for _, option in ipairs({ "directory", "undodir" }) do
    if ("," .. vim.o[option]):find(",%./") then
      vim.health.warn(
        ("'%s' has a directory beside each file, which a turn may be able to read"):format(option),
        "Name an absolute one."
      )
    else
      vim.health.ok(("'%s' is hidden from turns once this editor is bound"):format(option))
    end
  end
end

return M
