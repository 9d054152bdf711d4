// The process of a JavaScript context. script_kernels.py says what it reads and writes.
const { Session } = require('node:inspector')
const { createRequire } = require('node:module')
const { Socket } = require('node:net')
const { inspect } = require('node:util')
const vm = require('node:vm')

const [requests, endMark] = process.argv.slice(2)
globalThis.require = createRequire(`${process.cwd()}/`)
const session = new Session()
session.connect()

const describe = (error) => ({
  error: {
    ename: String(error?.name ?? 'Error'),
    evalue: String(error?.message ?? error),
    traceback: String(error?.stack ?? '').split('\n'),
  },
})

// The inspector gives a handle to a value, and hands the value itself only to a function that it calls.
function valueOf({ objectId, unserializableValue, value }) {
  const functionDeclaration = 'function (given) { globalThis[Symbol.for("proofbox")] = given }'
  session.post('Runtime.evaluate', { expression: 'globalThis' }, (_, { result }) => {
    const given = { objectId, unserializableValue, value: objectId ? undefined : value }
    session.post('Runtime.callFunctionOn', { objectId: result.objectId, functionDeclaration, arguments: [given] })
  })
  return globalThis[Symbol.for('proofbox')]
}

// V8's console mode allows `await` at the top, and a `let` or `const` that is declared again by later code.
function evaluate(expression) {
  return new Promise((resolve) => {
    const answer = (failure, reply) => {
      if (failure) return resolve(describe(failure))
      const value = valueOf(reply.result)
      if (reply.exceptionDetails) return resolve(describe(value))
      resolve(value === undefined ? {} : { result: { 'text/plain': typeof value === 'string' ? JSON.stringify(value) : inspect(value) } })
    }
    const start = () => session.post('Runtime.evaluate', { expression, replMode: true, awaitPromise: true, objectGroup: 'code' }, answer)
    // This ends code that waits, and breakOnSigint code that never gives way.
    const interrupted = () => resolve(describe(new Error('The code was interrupted.')))
    process.removeAllListeners('SIGINT').on('SIGINT', interrupted)
    try {
      vm.runInNewContext('start()', { start }, { breakOnSigint: true })
    } catch {
      interrupted()
    }
  })
}

async function run({ code, variables }) {
  const before = Object.keys(variables).map((name) => [name, process.env[name]])
  Object.assign(process.env, variables)
  const outcome = await evaluate(code)
  session.post('Runtime.releaseObjectGroup', { objectGroup: 'code' })
  for (const [name, value] of before) value === undefined ? delete process.env[name] : (process.env[name] = value)
  process.stdout.write(`${endMark}${JSON.stringify(outcome)}\n`)
  process.stderr.write(`${endMark}{}\n`)
}

// An error of code that was left running, such as a timer's, must not cost the context its variables.
for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, (error) => console.error(error))

let unread = ''
const pipe = new Socket({ fd: Number(requests), readable: true, writable: false }).setEncoding('utf8')
pipe.on('end', () => process.exit())
pipe.on('data', (text) => {
  const parts = (unread + text).split('\0')
  unread = parts.pop()
  for (const part of parts) run(JSON.parse(part))
})
