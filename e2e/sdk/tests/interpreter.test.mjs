import assert from 'node:assert/strict'
import test from 'node:test'
import { Sandbox, TimeoutError } from '@e2b/code-interpreter'
import { newSandbox } from './support.mjs'

const sandbox = await newSandbox({ envs: { FROM_CREATE: 'create' } }, Sandbox)
const textOf = async (code, options) => (await sandbox.runCode(code, options)).text

test('calls share state, and stream what they print', async () => {
  const heard = []
  const hear = (message) => heard.push(message.line ?? message.text)
  await sandbox.runCode('import os, sys; x = 41')
  const code = 'print("é", flush=True); print("wrong", file=sys.stderr); x + 1'
  const execution = await sandbox.runCode(code, { onStdout: hear, onStderr: hear, onResult: hear })
  assert.deepEqual([execution.text, execution.logs], ['42', { stdout: ['é\n'], stderr: ['wrong\n'] }])
  assert.deepEqual([heard.sort(), execution.executionCount], [['42', 'wrong\n', 'é\n'], 2])
})

test("it has the sandbox's variables, and a call's for that call", async () => {
  const code = 'os.environ["FROM_CREATE"] + os.environ.get("FROM_CALL", "")'
  assert.match(await textOf(code, { envs: { FROM_CALL: '+call' } }), /^'?create\+call'?$/)
  assert.match(await textOf(code), /^'?create'?$/)
})

test('an exception is a result', async () => {
  const heard = []
  const { error } = await sandbox.runCode('1 / 0', { onError: (each) => heard.push(each.name) })
  assert.deepEqual([error.name, error.value, heard], ['ZeroDivisionError', 'division by zero', ['ZeroDivisionError']])
  await assert.rejects(sandbox.runCode('1', { language: 'r' }), /"r" is not served/)
})

test('tables and charts come as rich results', async () => {
  const table = await sandbox.runCode('import pandas; frame = pandas.DataFrame({"a": [1, 2]}); frame')
  assert.match(table.results[0].html, /<table/)
  const { results } = await sandbox.runCode('frame.plot();')
  assert.equal(Buffer.from(results[0].png, 'base64').toString('latin1', 1, 4), 'PNG')
  assert.deepEqual(results[0].chart.elements, [{ label: 'a', points: [[0, 1], [1, 2]] }])
})

test('a timeout interrupts the code and keeps the state', async () => {
  await assert.rejects(sandbox.runCode('import time; time.sleep(600)', { timeoutMs: 1000 }), TimeoutError)
  assert.equal(await textOf('x'), '41')
})

test('contexts are apart, and can be restarted and removed', async () => {
  const context = await sandbox.createCodeContext({ cwd: '/tmp' })
  const isListed = async () => (await sandbox.listCodeContexts()).some((each) => each.id === context.id)
  const errorOf = async (code) => (await sandbox.runCode(code, { context })).error?.name
  assert.equal(await errorOf('import os; assert os.getcwd() == "/tmp"; y = 1'), undefined)
  assert.deepEqual([await errorOf('x'), await errorOf('y'), await isListed()], ['NameError', undefined, true])
  await sandbox.restartCodeContext(context)
  assert.equal(await errorOf('y'), 'NameError')
  await sandbox.removeCodeContext(context)
  assert.equal(await isListed(), false)
  assert.equal(await textOf('x'), '41')
})

test('code and commands that are running when the sandbox is killed fail as that', async () => {
  const command = await sandbox.commands.run('sleep 600', { background: true })
  await Promise.all([
    assert.rejects(sandbox.runCode('print(flush=True); time.sleep(600)', { onStdout: () => void sandbox.kill() }), /was killed/),
    assert.rejects(command.wait(), /was killed or reached its end of life/),
  ])
})
