import pytest
from PIL import Image
from playwright.sync_api import expect

import demoreel
from demoreel.dataset.curation.clicks import clicks_of
from demoreel.schemas.clicks import MASK_MODEL
from models import disc, downloaded
from scenes import SCENES, film_scenes

COVERED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, at) => at % 4 === 3 && value).length;
}"""


def test_more_like_this_gives_moments_to_open_tick_and_caption(path, review, tmp_path):
    store = film_scenes(path, "r..", ".r.", "..r", "y")
    reviewer = review()
    reviewer.shows(store[0])
    reviewer.press("Shift+S")
    reviewer.sees(found_state="like step 0 of")
    cards = reviewer.tab.locator("#matches li")
    cards.nth(1).locator("input").click(modifiers=["Shift"])
    reviewer.tab.click("#found-caption")
    reviewer.tab.keyboard.type("Red.\n")
    reviewer.sees(toast="Captioned 2 moments")
    captions = [[(c.start, c.stop) for c in episode.captions] for episode in demoreel.open(path)]
    assert captions == [[], [(4, 8)], [(8, 12)], []]
    Image.fromarray(SCENES["y"]).save(tmp_path / "yellow.png")
    reviewer.tab.set_input_files("#query-picture", tmp_path / "yellow.png")
    reviewer.sees(found_state="moments like yellow.png")
    cards.first.locator("button").click()
    reviewer.sees(id=store[3].id, stretch_text="0 to 4")
    reviewer.enter("s", "a cow")
    reviewer.sees(found_problem="--model siglip")


def test_a_cluster_or_a_box_on_the_map_is_tagged_and_a_sort_shows_its_fact(path, review):
    store = film_scenes(path, "rr", "rrr", "r", "b", "bb")
    demoreel.annotate(path, "merit", lambda episode: -len(episode) / 8)
    reviewer = review("#view=map&sort=merit")
    tab = reviewer.tab
    expect(tab.locator("#rows .row").first).to_contain_text("merit -1.5")
    tab.click('[aria-label="Cluster 2"]')
    tab.click("#map-tag")
    tab.keyboard.type("blue\n")
    reviewer.sees(toast="Tagged the 2 picked episodes")
    assert demoreel.open(path).where("'blue' in tags").ids == store.ids[3:]
    x, y, width, height = tab.locator("#dots").bounding_box().values()
    tab.mouse.move(x + 2, y + 2)
    tab.mouse.down()
    tab.mouse.move(x + width - 2, y + height - 2)
    tab.mouse.up()
    reviewer.sees(map_tag="Tag 5 episodes")


def test_an_object_is_clicked_outlined_saved_and_shown_as_a_mask(path, review):
    frame, truth = disc(0.3, 0.5)
    with demoreel.Writer(path) as writer:
        writer.add({"rgb": [frame] * 6})
    reviewer, episode = review(mask_model=downloaded(MASK_MODEL)), demoreel.open(path)[0]
    tab = reviewer.tab
    reviewer.shows(episode)
    reviewer.press("ArrowRight", "m")
    reviewer.sees(object_text="Click the object")
    picture = tab.locator("[data-camera=obs_rgb]")
    side = picture.bounding_box()["width"]
    picture.click(position={"x": 0.3 * side, "y": 0.5 * side})
    picture.click(position={"x": 0.8 * side, "y": 0.2 * side}, button="right")
    expect(tab.locator("canvas.outline")).to_be_visible(timeout=180_000)
    assert tab.locator("canvas.outline").evaluate(COVERED) == pytest.approx(truth.sum(), rel=0.15)
    reviewer.press("m")
    reviewer.sees(toast="Marked an object in steps 1 to 6")
    ((step, click),) = clicks_of(demoreel.open(path)[0])
    assert (step, [(round(x, 1), round(y, 1), on) for x, y, on in click.points]) == (
        1,
        [(0.3, 0.5, True), (0.8, 0.2, False)],
    )
    expect(tab.locator("figure .marker")).to_have_count(2)
    demoreel.annotate(path, "masks", lambda e: [truth] * 6)
    expect(tab.locator('.lane:has([title="masks: area"]) canvas')).to_be_visible()
    expect(tab.locator("canvas.masks")).to_be_visible()
    assert tab.locator("canvas.masks").evaluate(COVERED) == truth.sum()
    reviewer.press("h", "u")
    expect(tab.locator("canvas.masks")).to_be_hidden()
    expect(tab.locator("figure .marker")).to_have_count(0)


def test_the_server_names_what_a_search_lacks_and_opens_no_file_by_name(stamped, serve, tmp_path):
    server = serve()
    assert "annotate STORE embedding" in server.refusal("Map")
    demoreel.annotate(stamped, "wide", lambda e: e["obs_state"].astype("f").repeat(200, axis=1))
    server.ask("News")
    Image.fromarray(SCENES["y"]).save(secret := tmp_path / "secret.png")
    assert "cannot embed" in server.refusal("Search", text=str(secret))
    assert "cannot be read" in server.refusal("Search", picture="AAAA")
    lanes = server.ask("Lanes", episode=demoreel.open(stamped)[0])["lanes"]
    assert lanes[-1]["name"] == "wide: change"
