// What the suites share. SDK_PACKAGE chooses the version of E2B's SDK.
import assert from 'node:assert/strict'
import { after } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'

assert(process.env.E2B_API_URL && process.env.E2B_SANDBOX_URL, "without both URLs, the SDK calls E2B's own service")

const name = process.env.SDK_PACKAGE ?? 'e2b'
export const sdk = await import(name)
export const isLatest = name === 'e2b'

// A sandbox that is killed when the test or the file that made it ends.
export async function newSandbox(options = {}, kind = sdk.Sandbox) {
  const sandbox = await kind.create(options)
  after(() => sandbox.kill())
  return sandbox
}

export const outputOf = async (sandbox, script, options) => (await sandbox.commands.run(script, options)).stdout

export async function eventually(what, holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await sleep(50))
    assert(Date.now() < deadline, `timed out waiting for ${what}`)
}
