"""The console in a real browser, and the routes behind it."""

import re
import shutil
from urllib.parse import urlencode
from urllib.request import urlopen

import msgspec
import pytest
from playwright.sync_api import expect

from kinflow.api.app import create_app
from kinflow.home import Home
from kinflow.monitoring.pulse import Pulse, ShardSize
from kinflow.settings.http import HttpSettings
from kinflow_streams import clock
from kinflow_streams.journal.journal import Journal
from kinflow_streams.places import TAKEN_LETTERS
from support.browser import card, chromium, console_at, visit
from support.console_home import MARKUP_TAG, MARKUP_USER, console_home
from support.http import call, in_thread
from support.journals import append

FULL, GRAPH_ONLY = "full-0123456789abcdef", "graph-0123456789abcdef"
TOKENS = HttpSettings(read_token=FULL, view_tokens=[{"token": GRAPH_ONLY, "views": ["user_graph"]}])


@pytest.fixture(scope="module")
def served(tmp_path_factory, shared_ray):
    return console_home(tmp_path_factory.mktemp("console") / "home")


@pytest.fixture(scope="module")
def url(served):
    with in_thread(create_app(Home(served.folder), HttpSettings())) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, url):
    with console_at(browser, url) as page:
        yield page


def look_up(page, id):
    page.get_by_label("User id").fill(id)
    page.keyboard.press("Enter")


def rows_of_chart(section, description):
    summary = section.get_by_label(f"Show as a table: {description}")
    summary.press("Enter")
    body = summary.locator("..").locator("tbody")
    expect(body).to_be_attached()
    return [row.split("\t") for row in body.locator("tr").all_inner_texts()]


def test_the_pipeline_page_follows_the_pulse(served, page):
    def beat(age=0, **figures):
        draft = served.folder / "pulse.draft"
        draft.write_bytes(msgspec.json.encode(Pulse(clock.now() - age * clock.SECOND, **figures)))
        draft.rename(served.folder / "pulse.json")

    visit(page, "Pipeline")
    causes = served.json("dead-letters")["causes"]
    expected = [re.compile(f"{re.escape(each['cause'].replace('`', ''))}{each['count']}") for each in causes]
    expect(card(page, "Dead letters").locator("tbody tr")).to_have_count(len(causes))
    assert all(card(page, "Dead letters").locator("tr").filter(has_text=row).count() == 1 for row in expected)
    for rate in (1200, 3400):
        beat(events_per_second=rate, lag={"a/0": 5, "a/1": rate}, shards=[ShardSize(7, 8, 9, 10, 11_000_000)])
        expect(page.get_by_role("definition").nth(1)).to_have_text(f"{rate:,}")
    assert [lag for _, lag in rows_of_chart(card(page, "Lag"), "Lag")] == ["3,405", "1,205"]
    expect(card(page, "Rate").locator(".ytick").last).to_have_text("3000")
    expect(card(page, "Shards").locator("td")).to_have_text(["7", "8", "9", "10", "11 MB"])
    beat(outage_seconds={"store": 3, "kafka": 0})
    expect(page.get_by_role("status")).to_have_text("RunningStore is unavailable")
    beat(age=60, events_per_second=99)  # as a killed pipeline leaves it
    expect(page.get_by_role("status")).to_contain_text("Not running")
    expect(page.get_by_role("definition").nth(1)).to_have_text("–")


def test_the_user_page_shows_what_feast_serves_and_why(served, page):
    visit(page, "User")
    look_up(page, "popular")
    (p_female,) = served.get("user_demographics:p_female", "popular")
    shown = rows_of_chart(card(page, "Gender"), "Gender distribution")[0][1]
    assert float(shown.strip("<>%")) == pytest.approx(100 * p_female, abs=1)
    why = rows_of_chart(card(page, "Gender"), "Why")
    assert len(why) == 7 and why[-1] == ["Score at training", shown]
    expect(card(page, "Gender")).to_contain_text("Worked out when the model was trained")
    expect(card(page, "user_graph").locator("td")).to_have_text(["0", "30"])

    look_up(page, "loner")
    expect(card(page, "Gender")).to_contain_text("It is withheld")
    kinds = [kind for kind, _ in rows_of_chart(card(page, "Gender"), "Why")]
    assert kinds == ["An average user", "Own words and tags", "Number of links"]
    for id, told in {"her": "The user declared it", "newcomer": "No reasons are stored"}.items():
        look_up(page, id)
        expect(card(page, "Gender")).to_contain_text(told)

    look_up(page, "sim1")
    (mean,) = served.get("user_paradox:followers_mean_of_followees", "sim1")
    cells = card(page, "Friendship paradox").locator("tbody tr").first.locator("td")
    expect(cells.nth(1)).to_have_text(f"▲ {round(mean, 2):g}")
    expect(cells.nth(0)).to_have_text(str(served.get("user_graph:followers", "sim1")[0]))
    look_up(page, "leaver")
    expect(card(page, "No features")).to_contain_text("leaver")


def test_no_reasons_are_given_for_a_user_who_has_since_opted_out(url):
    assert call(url, "/console/api/user?id=loner").body["reasons"].keys() == {"gender", "age"}
    assert call(url, "/console/api/user?id=private").body["reasons"] == {}


def test_a_caption_gets_recommendations_by_keyboard(served, page):
    visit(page, "Hashtags")
    page.keyboard.press("Tab")
    page.keyboard.type("Off to the #Travel fair")
    expected = [f"#{each['tag']}" for each in served.json("tags", "recommend", "travel", "--top", 8)]
    expect(card(page, "Caption").get_by_role("button")).to_have_text(expected)
    expect(card(page, "Caption")).to_contain_text("Going with #travel.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Caption")).to_have_value(f"Off to the #Travel fair {expected[0]} ")
    expect(page.get_by_label("Caption")).to_be_focused()


def test_popular_tags_have_no_score_and_no_trend_has_its_own_reason(served, browser, url):
    with console_at(browser, url) as page:
        page.route("**/tags/trending", lambda route: route.fulfill(json=[]))
        visit(page, "Hashtags")
        expect(card(page, "Caption").locator("tbody td:last-child")).to_have_text(["popular"] * 8)
        expect(card(page, "Trending")).to_contain_text("No tag is above its usual rate")
    assert served.run("tags", "recommend", "--top", 1).stdout.split()[-1] == "popular"


@pytest.mark.parametrize(
    ("text", "tags", "prefix"),
    [
        ("Travel, again! #New ", ["new", "travel"], ""),
        ("#travel #Bea", ["travel"], "bea"),
        ("#travel", ["travel"], ""),
        ("@travel http://a.example/travel #1", [], ""),
        ("", [], ""),
    ],
)
def test_how_a_caption_is_read(url, text, tags, prefix):
    assert call(url, "/console/api/caption", {"text": text}).body == {"tags": tags, "prefix": prefix}


def test_oversized_input_is_refused(url):
    assert call(url, "/console/api/caption", {"text": "x" * 2201}).status == 422
    assert call(url, f"/console/api/user?id={'x' * 1025}").status == 422


def test_users_text_stays_text(page, url):
    page.goto(f"{url}/console/#user?{urlencode({'id': MARKUP_USER})}")
    expect(page.get_by_label("User id")).to_have_value(MARKUP_USER)
    expect(card(page, "user_hashtags")).to_contain_text(MARKUP_TAG)
    look_up(page, f"{MARKUP_USER}!")
    expect(card(page, "No features")).to_contain_text(MARKUP_USER)
    assert not page.locator("main img, main a").count()

    visit(page, "Hashtags")
    page.get_by_label("Tag", exact=True).fill("travel")
    page.keyboard.press("Enter")
    expect(card(page, "Similar tags").locator("tbody th").first).to_have_text(f"#{MARKUP_TAG}")
    expect(card(page, "Map of the embedding").locator(".textpoint").first).to_have_text(MARKUP_TAG)
    expect(card(page, "Dendrogram").locator(".ytick").filter(has_text=MARKUP_TAG)).to_have_count(1)
    card(page, "Map of the embedding").locator(".point").first.hover(force=True)
    expect(page.locator(".hovertext")).to_have_text(f"#{MARKUP_TAG}")
    assert not page.locator("main img, main a").count()


def test_the_map_follows_the_deny_list(served, url):
    def mapped():
        found = call(url, "/console/api/map").body
        return {point["tag"] for point in found["points"]} | set(found["dendrogram"]["leaves"])

    before = mapped()
    (served.folder / "deny.txt").write_text("#Travel\n")
    after = mapped()
    (served.folder / "deny.txt").unlink()
    assert before - after == {"travel"}


def test_the_models_page_draws_curves_where_a_version_has_them(page):
    visit(page, "Models")
    expect(card(page, "Age and gender").get_by_role("row", name="Gender AUC").locator("td")).to_have_text(
        ["0.750", "0.698"]
    )
    curves = card(page, "Age and gender on validation users")
    expect(curves.locator(".scatterlayer .trace")).to_have_count(2)
    assert rows_of_chart(curves, "ROC")[1] == ["female", "0.200", "0.700"]
    page.get_by_label("Version").select_option(index=1)
    expect(curves).to_contain_text("stored without curves")


def test_charts_follow_the_theme_and_a_narrow_window(page, url):
    page.goto(f"{url}/console/#user?id=sim2")
    chart = card(page, "Gender").locator(".main-svg").first
    expect(chart).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(chart).to_have_css("background-color", "rgb(26, 31, 40)")
    page.set_viewport_size({"width": 340, "height": 700})
    for name in ("User", "Pipeline", "Hashtags", "Models"):
        if name != "User":
            visit(page, name)
        expect(page.locator("main table").first).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        expect(page.locator("html")).to_have_js_property("scrollWidth", 340)
    page.set_viewport_size({"width": 1280, "height": 720})


def test_an_empty_home_says_what_to_do(browser, tmp_path):
    with in_thread(create_app(Home(tmp_path / "none"), HttpSettings())) as url, console_at(browser, url) as page:
        expect(page.get_by_role("status")).to_contain_text("holds no events yet")
        visit(page, "User")
        look_up(page, "ann")
        expect(page.locator("main")).to_contain_text("Run kinflow ingest")
        visit(page, "Hashtags")
        expect(card(page, "Trending")).to_contain_text("Run kinflow ingest")
        visit(page, "Models")
        expect(card(page, "Hashtags")).to_contain_text("kinflow train hashtags makes one")
    assert not (tmp_path / "none").exists()


def test_the_page_needs_no_token_and_its_data_does(served, browser):
    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    with in_thread(create_app(Home(served.folder), TOKENS)) as url, console_at(browser, url, "#user?id=sim1") as page:
        with urlopen(f"{url}/console") as response:
            assert "default-src 'none'; script-src 'self';" in response.headers["Content-Security-Policy"]
            assert "unsafe" not in response.headers["Content-Security-Policy"]
        for route in ("home", "pulse", "journal", "user?id=sim1", "map", "models", "../site.py"):
            assert call(url, f"/console/api/{route}").status == 401
        limited = {"Authorization": f"Bearer {GRAPH_ONLY}"}
        assert {call(url, f"/console/api/{route}", **limited).status for route in ("pulse", "journal", "map")} == {403}
        assert call(url, "/console/api/caption", {"text": "travel"}, **limited).status == 403
        assert call(url, "/console/api/models", **limited).body == []
        user = call(url, "/console/api/user?id=popular", **limited).body
        assert (list(user["views"]), user["reasons"]) == (["user_graph"], {})
        assert call(url, "/console/api/user?id=sim1", **limited).body["paradox"] is None

        sign_in("wrong-0123456789abcdef")
        expect(page.get_by_role("alert")).to_contain_text("refused")
        sign_in(GRAPH_ONLY)
        expect(page.get_by_role("heading", level=2)).to_have_text(["user_graph"])
        page.get_by_role("button", name="Forget token").click()
        sign_in(FULL)
        expect(card(page, "Gender")).to_be_visible()
        assert FULL not in page.url


def test_dead_letters_are_counted_as_they_come_and_go(served, tmp_path):
    journal = Journal(shutil.copytree(served.folder / "journal", tmp_path / "journal"))
    with in_thread(create_app(Home(tmp_path), HttpSettings())) as url:
        counts = [sum(count for _, count in call(url, "/console/api/journal").body["causes"])]
        for taken in (0, 5):
            append(journal, [{"type": "follow"}] * 3, {TAKEN_LETTERS: taken})
            counts.append(sum(count for _, count in call(url, "/console/api/journal").body["causes"]))
    assert counts == [4, 7, 5]
