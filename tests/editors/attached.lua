-- Neovim as a bystander: it attaches to each server that attached.json names, and opens that server's files.
local job = vim.json.decode(table.concat(vim.fn.readfile(vim.env.HOME .. '/attached.json')))

for _, server in ipairs(job.servers) do
  local id = assert(vim.lsp.start({
    name = server.name,
    cmd = vim.lsp.rpc.connect(server.socket),
    root_dir = job.root,
    get_language_id = function(buffer) return server.files[vim.api.nvim_buf_get_name(buffer)] end,
  }, { attach = false }))
  for path in pairs(server.files) do
    local buffer = vim.fn.bufadd(path)
    vim.fn.bufload(buffer)
    vim.lsp.buf_attach_client(buffer, id)
  end
end
