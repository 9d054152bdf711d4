import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import test from 'node:test'
import { eventually, newSandbox, outputOf, sdk } from './support.mjs'

const sandbox = await newSandbox()
const { files } = sandbox

test('a file comes back as it was written, in every form', async () => {
  const bytes = randomBytes(3_000_000)
  const blob = new Blob([bytes])
  const readers = {
    bytes: (read) => read,
    blob: (read) => read.arrayBuffer(),
    stream: (read) => new Response(read).arrayBuffer(),
  }
  const writes = [[blob], [await blob.arrayBuffer(), { useOctetStream: true }], [blob.stream()], [blob, { gzip: true }]]
  for (const [index, [data, options]] of writes.entries()) {
    const { path } = await files.write(`new/folders/${index}`, data, options)
    assert.equal(path, `/home/user/new/folders/${index}`)
    for (const [format, contentOf] of Object.entries(readers))
      assert(bytes.equals(new Uint8Array(await contentOf(await files.read(path, { format })))), `${index} as ${format}`)
  }
})

test('names and text stay as they are', async () => {
  const texts = { 'empty': '', 'é 日本 & ?#%20+.txt': '\r\nline\r\n--\r\n', '$(touch run);.sh': 'x' }
  await files.writeFiles(Object.entries(texts).map(([name, data]) => ({ path: `~/odd/${name}`, data })))
  for (const [name, text] of Object.entries(texts)) assert.equal(await files.read(`odd/${name}`, { gzip: true }), text)
  assert.deepEqual((await files.list('odd')).map((each) => each.name).sort(), Object.keys(texts).sort())
})

test('folders are made, listed, moved and removed', async () => {
  assert.deepEqual([await files.makeDir('tree/a'), await files.makeDir('tree/a')], [true, false])
  await outputOf(sandbox, 'cd tree; printf 12345 >a/file; chmod 640 a/file; ln -s a/file link')
  const { modifiedTime, name, type, size, mode, permissions, owner } = await files.getInfo('tree/a/file')
  assert.deepEqual([name, type, size, mode, permissions, owner], ['file', 'file', 5, 0o640, '-rw-r-----', 'user'])
  assert(Math.abs(modifiedTime - Date.now()) < 60_000)
  assert.equal((await files.getInfo('tree/link')).symlinkTarget, '/home/user/tree/a/file')

  const listed = async (options) => (await files.list('tree', options)).map((each) => `${each.name} ${each.type}`)
  assert.deepEqual(await listed(), ['a dir', 'link file'])
  assert.deepEqual(await listed({ depth: 2 }), ['a dir', 'file file', 'link file'])
  assert.equal((await files.rename('tree/a', 'tree/b/c')).path, '/home/user/tree/b/c')
  assert.deepEqual([await files.exists('tree/a'), await files.exists('tree/b/c/file')], [false, true])
  await files.remove('tree')
  assert.equal(await files.exists('tree'), false)
})

test('errors name their cause', async () => {
  for (const call of [files.read, files.getInfo, files.list])
    await assert.rejects(call.call(files, 'missing'), sdk.FileNotFoundError)
  await assert.rejects(files.read('/tmp'), /Is a directory/)
  await assert.rejects(files.write('/usr/bin/new', 'x'), /Read-only|Permission denied/)
})

test('a file has metadata, which a watch can give too', async () => {
  const entries = []
  await files.makeDir('tagged')
  const watch = await files.watchDir('tagged', (event) => void entries.push(event.entry), { includeEntry: true })
  await files.write('tagged/a', 'x', { metadata: { Author: 'me' } })
  assert.deepEqual((await files.getInfo('tagged/a')).metadata, { author: 'me' })
  await eventually('its events', () => entries.length === 3)
  assert.deepEqual(entries[2].metadata, { author: 'me' })
  await watch.stop()
})

test('a watch tells of changes until it is stopped', async () => {
  await files.makeDir('watched/deep')
  const [shallow, deep] = [new Set(), new Set()]
  const note = (seen) => (event) => void seen.add(`${event.type} ${event.name}`)
  const watches = [
    await files.watchDir('watched', note(shallow)),
    await files.watchDir('watched', note(deep), { recursive: true }),
  ]
  await outputOf(sandbox, 'cd watched; echo >deep/inner; echo >a; chmod 600 a; mv a b; rm b')
  await eventually('the last event', () => shallow.has('remove b') && deep.has('remove b'))
  assert.deepEqual(shallow, new Set(['create a', 'write a', 'chmod a', 'rename a', 'create b', 'remove b']))
  assert.deepEqual(deep.difference(shallow), new Set(['create deep/inner', 'write deep/inner']))
  await Promise.all(watches.map((watch) => watch.stop()))
  await assert.rejects(files.watchDir('missing', () => {}), sdk.FileNotFoundError)
})

test('a signed URL is for one path and one direction, until it expires', async () => {
  const body = new FormData()
  body.append('file', new Blob(['signed']), 'signed.txt')
  assert.equal((await fetch(await sandbox.uploadUrl('signed.txt'), { method: 'POST', body })).status, 200)
  const url = await sandbox.downloadUrl('signed.txt', { useSignatureExpiration: 600 })
  assert.equal(await (await fetch(url)).text(), 'signed')
  const expired = await sandbox.downloadUrl('signed.txt', { useSignatureExpiration: -1 })
  for (const request of [[url.replace('signed.txt', 'other.txt')], [url, { method: 'POST', body }], [expired]])
    assert.equal((await fetch(...request)).status, 401)
})

test("the Python SDK's way to watch, by polling", async () => {
  async function call(method, message) {
    const reply = await fetch(`${process.env.E2B_SANDBOX_URL}/filesystem.Filesystem/${method}`, {
      method: 'POST',
      headers: {
        'Content-Type': 'application/json',
        'E2b-Sandbox-Id': sandbox.sandboxId,
        'X-Access-Token': sandbox.envdAccessToken,
      },
      body: JSON.stringify(message),
    })
    return reply.json()
  }
  await files.makeDir('polled')
  const watcher = await call('CreateWatcher', { path: 'polled' })
  await files.makeDir('polled/new')
  const events = []
  await eventually('an event', async () => events.push(...(await call('GetWatcherEvents', watcher)).events))
  assert.deepEqual(events, [{ name: 'new', type: 'EVENT_TYPE_CREATE' }])
  assert.deepEqual(await call('GetWatcherEvents', watcher), { events: [] })
  assert.deepEqual(await call('RemoveWatcher', watcher), {})
  await eventually('its end', async () => (await call('GetWatcherEvents', watcher)).code === 'not_found')
})
