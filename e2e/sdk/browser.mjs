// Opens a preview link in Chromium, and prints what a user, another sandbox's page and another site get.
// usage: node browser.mjs CHROMIUM GATEWAY_ADDRESS LINK SIBLING_LINK
import { chromium } from 'playwright-core'

const [executablePath, gateway, link, siblingLink] = process.argv.slice(2)
const { origin } = new URL(link)
const browser = await chromium.launch({
  executablePath,
  args: [`--host-resolver-rules=MAP *.sandboxes.test ${gateway}, MAP * ~NOTFOUND`, '--disable-features=LocalNetworkAccessChecks'],
})
const page = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage()

const opensSocket = (from = page) =>
  from.evaluate((url) => new Promise((resolve) => {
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

// In a browser that has opened no link yet.
const site = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage()
await site.route('https://app.test/', (route) => route.fulfill({ contentType: 'text/html', body: '<body>' }))
await site.goto('https://app.test/')
async function statusOfFrame(parent, source, url = `${new URL(source).origin}/`) {
  const reply = site.waitForResponse(url)
  await parent.evaluate((src) => void document.body.append(Object.assign(document.createElement('iframe'), { src })), source)
  return (await reply).status()
}
const frame = (place) => site.frameLocator('iframe').nth(place)
seen.inFrame = { withoutLink: await statusOfFrame(site, origin) }
await statusOfFrame(site, link)
seen.inFrame.answer = await frame(1).getByText('heard').textContent()
seen.inFrame.socketFromSite = await opensSocket(site)
await statusOfFrame(site, siblingLink)
await frame(2).getByText('heard').waitFor()
seen.inFrame.fromSiblingFrame = await statusOfFrame(site.frames().find((each) => each.url().startsWith(new URL(siblingLink).origin)), origin)
console.log(JSON.stringify(seen))
await browser.close()
