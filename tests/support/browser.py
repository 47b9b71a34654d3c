"""Headless Chromium, and pages that fail the test on a script error or a request to another site."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.programs import program

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--disable-component-update"]
_QUIET += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Plotly's bundle tries once to add the style sheet of its maps, which the console does not draw.
_WATCH_POLICY = """window.violations = [];
addEventListener("securitypolicyviolation", (event) => violations.push(event.effectiveDirective));"""
_KNOWN_VIOLATIONS = ([], ["style-src-elem"])


@contextmanager
def chromium():
    path = program("chromium", "chromium-browser")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_QUIET) as browser:
        yield browser


@contextmanager
def console_at(browser, url, fragment="", **options):
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        page, errors, requested = context.new_page(), [], []
        page.add_init_script(_WATCH_POLICY)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{url}/{fragment}")
        yield page
        assert not errors
        assert page.evaluate("violations") in _KNOWN_VIOLATIONS
        assert requested and all(address.startswith(f"{url}/") for address in requested)


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))
