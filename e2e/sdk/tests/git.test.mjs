import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import test from 'node:test'
import { newSandbox, sdk } from './support.mjs'

const { git, files } = await newSandbox()
const url = 'https://git.node.test/git/app.git'
const login = { username: 'agent', password: process.env.GIT_TOKEN }
const branch = randomUUID()

test('a repository is edited', async () => {
  await git.configureUser('Proofbox tests', 'tests@proofbox.test')
  await git.setConfig('pull.ff', 'only')
  assert.equal(await git.getConfig('user.name'), 'Proofbox tests')
  await git.init('first', { initialBranch: branch })
  await files.write('first/note', 'one')
  await git.add('first')
  await git.commit('first', 'Add a note')

  await git.createBranch('first', 'draft')
  await files.write('first/note', 'draft')
  await git.add('first')
  assert.equal((await git.status('first')).hasStaged, true)
  await git.reset('first')
  await git.restore('first', { paths: ['note'] })
  assert.equal((await git.status('first')).isClean, true)
  await git.checkoutBranch('first', branch)
  await git.deleteBranch('first', 'draft')
  assert.deepEqual(await git.branches('first'), { branches: [branch], currentBranch: branch })
})

test('it is pushed, cloned and pulled through the supervisor', async () => {
  await git.remoteAdd('first', 'origin', url)
  assert.equal(await git.remoteGet('first', 'origin'), url)
  await assert.rejects(git.push('first', { remote: 'origin', branch }), sdk.GitAuthError)
  await git.push('first', { remote: 'origin', branch, ...login })
  await git.clone(url, { path: 'second', branch, ...login })

  await git.dangerouslyAuthenticate({ host: 'git.node.test', ...login })
  await files.write('first/note', 'two')
  await git.add('first')
  await git.commit('first', 'Change the note')
  await git.push('first')
  await git.pull('second')
  assert.equal(await files.read('second/note'), 'two')
})
