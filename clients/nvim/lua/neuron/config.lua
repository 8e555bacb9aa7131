---@class neuron.Options
---@field command? string The neuron-store program.
---@field provider? string For a thread that has none yet, such as "claude" or "codex".
---@field width? integer Of the side window.

---@class neuron.Config
---@field command string
---@field provider? string
---@field width integer
local M = { command = "neuron-store", width = 56 }

---@param options neuron.Options
function M.set(options)
  local kinds = { command = "string", provider = "string", width = "number" }
  for name, value in pairs(options) do
    assert(kinds[name], ("neuron: there is no option %q"):format(name))
    vim.validate(name, value, kinds[name])
    M[name] = value
  end
end

return M
