import assert from 'node:assert/strict'
import test, { after } from 'node:test'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { eventually } from './support.mjs'

async function connect(key) {
  const client = new Client({ name: 'proofbox-tests', version: '1' })
  const requestInit = { headers: { Authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', process.env.E2B_API_URL), { requestInit }))
  return client
}

const client = await connect(process.env.E2B_API_KEY)
after(() => client.close())

async function callTool(name, parameters) {
  const { isError, content, structuredContent } = await client.callTool({ name, arguments: parameters })
  if (isError) throw new Error(content[0].text)
  assert.deepEqual(JSON.parse(content[0].text), structuredContent)
  return structuredContent
}

const { sandbox_id } = await callTool('create_sandbox', { template: 'base' })
const inSandbox = (name, parameters) => callTool(name, { sandbox_id, ...parameters })

test('a client needs a key, and is told the tools', async () => {
  await assert.rejects(connect('e2b_00'), /API key is missing, wrong or revoked/)
  assert.deepEqual(await client.ping(), {})
  assert.equal(
    (await client.listTools()).tools.map((each) => each.name).join(' '),
    'create_sandbox run_command read_file write_file list_files get_evidence list_denials delete_sandbox',
  )
  await assert.rejects(callTool('missing', {}), /no tool "missing"/)
  await assert.rejects(inSandbox('run_command', { command: 'true', shell: 'zsh' }), /"shell"/)
})

test('a command gives its exit code and the end of its output', async () => {
  assert.deepEqual(await inSandbox('run_command', { command: 'pwd; echo wrong >&2; exit 3', cwd: '/tmp' }), {
    exit_code: 3,
    timed_out: false,
    stdout: '/tmp\n',
    stderr: 'wrong\n',
  })
  const long = await inSandbox('run_command', { command: 'yes | head -c 100000; echo end' })
  assert.deepEqual([long.stdout.slice(-6), long.stdout_bytes_dropped], ['y\nend\n', 100_004 - 65_536])
  assert.equal((await inSandbox('run_command', { command: 'sleep 600', timeout_seconds: 1 })).timed_out, true)
})

test('a command that is longer than the client waits keeps it waiting with progress', async () => {
  const call = { name: 'run_command', arguments: { sandbox_id, command: 'sleep 9' } }
  const { structuredContent } = await client.callTool(call, undefined, { timeout: 8000, resetTimeoutOnProgress: true, onprogress() {} })
  assert.equal(structuredContent.exit_code, 0)
})

test('text and bytes are written, listed and read', async () => {
  const files = { 'data/a': { encoding: 'utf-8', content: 'é\n' }, 'data/b': { encoding: 'base64', content: '/wD+' } }
  for (const [path, file] of Object.entries(files)) {
    assert.deepEqual(await inSandbox('write_file', { path, ...file }), { path: `/home/user/${path}`, size: 3 })
    assert.deepEqual(await inSandbox('read_file', { path }), file)
  }
  const { entries } = await inSandbox('list_files', { path: 'data' })
  assert.deepEqual(entries.map((each) => each.path).sort(), ['/home/user/data/a', '/home/user/data/b'])
  await assert.rejects(inSandbox('read_file', { path: 'missing' }), /No such file/)
})

test('evidence and denials are shown', async () => {
  const { contained, checks } = await inSandbox('get_evidence')
  assert.deepEqual([contained, checks.find((each) => each.name === 'network-egress').verdict], ['True', 'Enforced'])
  await inSandbox('run_command', { command: 'curl https://packages.node.test/; curl https://other.node.test/' })
  let denials
  await eventually('the denial', async () => ({ denials } = await inSandbox('list_denials')).denials.length > 0)
  assert.deepEqual(new Set(denials.map((each) => each.host)), new Set(['other.node.test']))
})

test('a deleted sandbox is gone', async () => {
  assert.deepEqual(await inSandbox('delete_sandbox'), { deleted: sandbox_id })
  await assert.rejects(inSandbox('run_command', { command: 'true' }), /was not found/)
})
