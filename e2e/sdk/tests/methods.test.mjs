// Keeps the manual's table and the other suites in step with the SDK, whose next version may add a method.
import assert from 'node:assert/strict'
import { globSync, readFileSync } from 'node:fs'
import test from 'node:test'
import { Sandbox } from '@e2b/code-interpreter'
import './support.mjs'

// Those that the SDK's types mark as private or protected, and one that calls nothing.
const NOT_CALLS = `constructor createSandbox forkSandbox connectSandbox resolveOpts resolveApiOpts fileUrl start
  createHandle runGit runShell getRemoteUrl resolveRemoteName withRemoteCredentials hasUpstream handleRequestError
  getMcpUrl`.split(/\s+/)

function methodsOf(object) {
  if ([Object.prototype, Function.prototype].includes(object)) return []
  const own = Object.entries(Object.getOwnPropertyDescriptors(object)).filter(([, each]) => typeof each.value === 'function')
  return [...own.map(([name]) => name), ...methodsOf(Object.getPrototypeOf(object))]
}

test('every public method is in the manual, and is called by a test', () => {
  const sandbox = new Sandbox({ sandboxId: 'unused', envdVersion: '0.5.7' })
  const parts = [Sandbox, ...[sandbox, sandbox.files, sandbox.commands, sandbox.pty, sandbox.git].map(Object.getPrototypeOf)]
  const methods = parts.flatMap(methodsOf).filter((name) => !NOT_CALLS.includes(name))
  const manual = readFileSync(`${import.meta.dirname}/../../../docs/sdk.md`, 'utf8')
  const suites = globSync(`${import.meta.dirname}/*.mjs`).map((path) => readFileSync(path, 'utf8')).join()
  assert(methods.length > 60)
  assert.deepEqual(methods.filter((name) => !new RegExp(`[\`.]${name}\``).test(manual)), [])
  assert.deepEqual(methods.filter((name) => !suites.includes(`.${name}(`)), [])
})
