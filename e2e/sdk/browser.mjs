// Opens a preview link in Chromium, and prints what a user, and another sandbox's page, get.
// usage: node browser.mjs CHROMIUM GATEWAY_ADDRESS LINK SIBLING_LINK
import { chromium } from 'playwright-core'

const [executablePath, gateway, link, siblingLink] = process.argv.slice(2)
const { origin } = new URL(link)
const browser = await chromium.launch({
  executablePath,
  args: [`--host-resolver-rules=MAP *.sandboxes.test ${gateway}, MAP * ~NOTFOUND`],
})
const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage()

const opensSocket = () =>
  page.evaluate((url) => new Promise((resolve) => {
    const socket = new WebSocket(url)
    socket.onopen = () => resolve(true)
    socket.onerror = () => resolve(false)
  }), `${origin.replace('https', 'wss')}/socket`)

const seen = {}
seen.withoutToken = { status: (await page.goto(origin)).status(), socket: await opensSocket() }
const status = (await page.goto(link)).status()
seen.withLink = {
  status,
  answer: await page.getByText('heard').textContent(),
  socket: await opensSocket(),
  visibleToPage: await page.evaluate(() => location.search + document.cookie + document.referrer),
}
seen.fromSibling = { status: (await page.goto(siblingLink)).status(), socket: await opensSocket() }
console.log(JSON.stringify(seen))
await browser.close()
