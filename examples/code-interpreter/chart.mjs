// Uploads a CSV, computes across two calls that share state, and downloads a chart. Its pool is in pool.yaml.
import { writeFile } from 'node:fs/promises'
import { Sandbox } from '@e2b/code-interpreter'

if (!process.env.E2B_API_URL || !process.env.E2B_SANDBOX_URL) {
  console.error("Set E2B_API_URL and E2B_SANDBOX_URL to your gateway. Without them, the SDK calls E2B's own service.")
  process.exit(1)
}

const output = process.argv[2] ?? 'chart.png'
const sandbox = await Sandbox.create()

async function run(code) {
  const { error, text } = await sandbox.runCode(code)
  if (error) throw new Error(`${error.name}: ${error.value}\n${error.traceback}`)
  return text
}

try {
  await sandbox.files.write('sales.csv', 'region,amount\nnorth,120\nsouth,80\nnorth,45\nwest,150\n')
  await run("import pandas; totals = pandas.read_csv('sales.csv').groupby('region').amount.sum()")
  const total = await run("totals.plot.bar(rot=0).figure.savefig('chart.png'); int(totals.sum())")
  await writeFile(output, await sandbox.files.read('chart.png', { format: 'bytes' }))
  console.log(`Sales total ${total}. The chart is in ${output}.`)
} finally {
  await sandbox.kill()
}
