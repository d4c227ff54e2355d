import re

import gymnasium as gym
import pytest
from playwright.sync_api import expect

import demoreel
from demoreel import Controls, Decision
from envs import PictureEnv, SampleEnv, stamp, stamped_action
from stores import flip, forge, play, record, recorder

SHAPE = (24, 32, 3)
MARKUP = '<img src=x onerror="throw 1">&amp;\'</span>'


def test_each_way_to_a_step_shows_that_steps_very_pixels_and_action(path, review):
    episode = record(path, [7], length=90, shape=SHAPE)[0]
    reviewer = review()

    def is_at(step):
        reviewer.shows(episode, step)
        assert reviewer.pixels() == stamp(7, step, SHAPE).tobytes()
        expect(reviewer.tab.locator("#step")).to_have_value(str(step))
        if step < 90:
            done = [f"{value + 0:.3g}" for value in stamped_action(7, step)]
            expect(reviewer.tab.locator(".panel.policy output")).to_have_text(done)

    is_at(0)
    reviewer.press(*["ArrowRight"] * 5, "Shift+ArrowRight", "ArrowLeft")
    is_at(14)
    reviewer.press("End", "ArrowRight")
    is_at(90)
    reviewer.enter("g", "91")
    reviewer.sees(prompt_error="steps 0 to 90, not “91”")
    reviewer.enter("3", "3")
    is_at(33)
    reviewer.mouse.move(*reviewer.over(0.1))
    reviewer.mouse.down()
    reviewer.mouse.move(*reviewer.over(71.5 / 90), steps=30)
    reviewer.mouse.up()
    is_at(71)
    reviewer.press("z")  # This zooms to an eighth, around the playhead.
    reviewer.mouse.click(*reviewer.over(0.5 + 2.5 / (90 / 8)))
    is_at(73)
    expect(reviewer.tab).to_have_url(re.compile("step=73"))
    reviewer.tab.reload()
    is_at(73)


def test_playing_shows_every_frame_in_order_and_loops_in_a_stretch(path, review):
    episode = record(path, [1], length=12)[0]
    reviewer = review()
    reviewer.shows(episode)
    reviewer.tab.evaluate("""() => {
      const [player, seen] = [document.getElementById("player"), (window.seen = [])];
      const note = () => {
        const step = Number(player.dataset.shown.split(" ")[1]);
        if (step !== seen.at(-1)) seen.push(step);
        if (seen.length > 20) document.body.classList.add("enough");
      };
      new MutationObserver(note).observe(player, { attributeFilter: ["data-shown"] });
      note();
    }""")
    reviewer.press("Space")
    reviewer.shows(episode, 12)
    expect(reviewer.tab.locator("#play")).to_have_attribute("aria-label", "Play")
    assert reviewer.tab.evaluate("seen") == list(range(13))
    reviewer.press("ArrowLeft", "o", "ArrowLeft", "ArrowLeft", "i", "Space")
    reviewer.tab.wait_for_selector(".enough")
    assert set(reviewer.tab.evaluate("seen")[13:]) == {9, 10, 11}


def test_the_playhead_is_at_its_frame_and_does_not_wait_for_a_late_one(path, review):
    episode = record(path, [1], length=20)[0]
    reviewer, held = review(), []
    reviewer.shows(episode)
    reviewer.tab.evaluate("""() => {
      const [player, playhead] = ["player", "playhead"].map((id) => document.getElementById(id));
      const note = () => (window.withFrame = playhead.style.left);
      new MutationObserver(note).observe(player, { attributeFilter: ["data-shown"] });
    }""")
    reviewer.press("Shift+ArrowRight")
    reviewer.shows(episode, 10)
    assert reviewer.tab.evaluate("withFrame") == "50%"
    reviewer.tab.route("**/ask/Step", lambda route: held.append(route))
    with reviewer.tab.expect_request("**/ask/Step"):
        reviewer.press("End")
    expect(reviewer.tab.locator("#playhead")).to_have_attribute("style", "left: 100%;")
    reviewer.shows(episode, 10)
    held[0].continue_()
    reviewer.shows(episode, 20)


def test_a_large_picture_becomes_exact_once_it_stands_still(path, review):
    env = PictureEnv(3, rgb=(240, 320, 3), side=(16, 16, 3))
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    reviewer = review(f"#episode={episode.id}&step=2")
    reviewer.shows(episode, 2)
    expect(reviewer.tab.locator("#player")).to_have_attribute("data-exact", "true")
    for camera in ("obs_rgb", "obs_side"):
        assert reviewer.pixels(camera) == episode[camera][2].tobytes()
    reviewer.press("c")
    expect(reviewer.tab.locator("figure.large")).to_contain_text("side")


def test_each_streams_keys_and_mouse_are_drawn_side_by_side(path, review):
    env = gym.make("demoreel/Wood-v0", depth=True, segmentation=True, width=32, height=32)
    policy, expert = Controls(move_z=1, yaw_delta=12), Controls(attack=True, hotbar_slot=2)
    human = Controls(move_x=-1, jump=True, pitch_delta=-3.5)
    with demoreel.Recorder(env, path, mode="dagger", human="test script") as recording:
        recording.reset(seed=0)
        for step in range(10):
            source, own = ("human", human) if 4 <= step < 7 else ("agent", None)
            recording.step(Decision(source, policy, own, expert, "dig" if step > 7 else "walk"))
    reviewer, episode = review(), demoreel.open(path)[0]
    tab = reviewer.tab

    def lit(stream):
        return tab.locator(f".panel.{stream} .lamp.on").evaluate_all(
            "(on) => on.map((l) => l.title)"
        )

    reviewer.sees(total="return")
    assert (lit("policy"), lit("human"), lit("expert")) == (["forward"], [], ["slot_3", "attack"])
    expect(tab.locator(".panel.in-control")).to_contain_text("→12°")
    expect(tab.locator("figcaption")).to_contain_text(["rgb", "depth", "segmentation"])
    reviewer.press(".")
    reviewer.shows(episode, 4)
    assert lit("human") == ["left", "jump"]
    expect(tab.locator(".panel.in-control")).to_contain_text("↑3.5°")
    for lane, share, words in [
        ("control", 0.55, "human (4 to 7)"),
        ("subgoal", 0.9, "dig (8 to 10)"),
    ]:
        reviewer.mouse.move(*reviewer.over(share, lane))
        reviewer.sees(tip=words)
    reviewer.mouse.dblclick(*reviewer.over(0.55, "control"))
    reviewer.sees(stretch_text="4 to 7")
    reviewer.shows(episode, 5)
    box = tab.locator("[data-camera=obs_depth]").bounding_box()
    reviewer.mouse.move(box["x"] + box["width"] * 8.5 / 32, box["y"] + box["height"] * 24.5 / 32)
    reviewer.sees(tip=f"x 8, y 24: {episode['obs_depth'][5, 24, 8]:.4g}")
    box = tab.locator("[data-camera=obs_segmentation]").bounding_box()
    reviewer.mouse.move(box["x"] + box["width"] * 15.5 / 32, box["y"] + box["height"] * 15.5 / 32)
    reviewer.sees(tip=env.unwrapped.backend.label_names[episode["obs_segmentation"][5, 15, 15]])
    reviewer.press("v")
    expect(tab.get_by_label("Keys held down").get_by_label("jump")).to_contain_text("100%")


@pytest.mark.parametrize(("env", "frames"), [("CartPole-v1", None), ("demoreel/Wood-v0", "none")])
def test_with_no_pictures_the_observations_are_plotted(env, frames, path, review):
    options = {"policy": "random", "seed": 0, "max_steps": 8, "frames": frames}
    (episode,) = demoreel.collect_episodes(gym.make(env), path, **options)
    reviewer = review(f"#episode={episode.id}&step=5")
    name, key = ("pose[6]", "obs_pose") if frames else ("obs[3]", "obs")
    reading = reviewer.tab.locator(f'.lane [title="{name}"] output')
    expect(reading).to_have_text(f"{episode[key][5, int(name[-2])]:.3g}")
    expect(reviewer.tab.get_by_text("demoreel render")).to_be_visible(visible=bool(frames))


def test_the_table_sorts_filters_and_shows_a_filters_error(stamped, review):
    short, middling, long = demoreel.open(stamped)
    reviewer = review()
    reviewer.lists(short, middling, long)
    expect(reviewer.tab.locator("#rows canvas[width='0']")).to_have_count(0)
    for _ in range(2):
        reviewer.tab.get_by_role("button", name="Steps").click()
    reviewer.lists(long, middling, short)
    reviewer.enter("/", "length < 7")
    reviewer.lists(middling, short)
    reviewer.shows(middling)
    expect(reviewer.tab.locator("#hints")).to_be_hidden()
    reviewer.enter("/", "lenght < 6")
    reviewer.sees(filter_error="Did you mean 'length'?")
    reviewer.press("Escape", "ArrowDown")
    reviewer.shows(short)
    reviewer.lists(middling, short)
    reviewer.press("v")
    reviewer.tab.get_by_role("button", name="6 steps").click()
    reviewer.lists(middling)
    expect(reviewer.tab.locator("#where")).to_have_value("length < 7 and 6 <= length < 7")
    for example in reviewer.tab.locator("#examples code").all_text_contents():
        demoreel.open(stamped).where(example)  # This raises if an example is no longer valid.


def test_a_long_table_puts_only_the_rows_in_view_on_the_page(path, review):
    record(path, [0, 1])

    def repeat(commit):
        shard, (episode,) = commit["add"][0], commit["add"][0]["episodes"]
        copies = [episode | {"id": f"{number:08x}{0:08}"} for number in range(1, 5000)]
        commit["add"] = [shard | {"episodes": [copy]} for copy in copies]

    forge(path, 3, repeat)
    store = demoreel.open(path)
    reviewer = review(f"#episode={store[3000].id}")
    rows = reviewer.tab.locator("#rows .row")
    reviewer.shows(store[3000])
    reviewer.press(*["PageDown"] * 9, "ArrowUp")
    expect(rows.and_(reviewer.tab.locator("[aria-selected=true]"))).to_contain_text("3,089")
    reviewer.tab.locator("#scroller").evaluate("(box) => box.scrollTo(0, 1e9)")
    expect(rows.last).to_contain_text("4,999")
    assert rows.count() < 20
    rows.last.click()
    reviewer.shows(store[-1])


def test_stored_text_stays_text(tmp_path, review):
    path = tmp_path / "<img src=x>"
    info = {"events": [{"type": MARKUP, "what": MARKUP}], MARKUP: MARKUP}
    env = SampleEnv(gym.spaces.Dict({MARKUP: gym.spaces.Discrete(9)}), info=lambda: info)
    facts = {"task": MARKUP, "policy": MARKUP, "metadata": {MARKUP: MARKUP}}
    with demoreel.Recorder(env, path, **facts) as recording:
        recording.reset(seed=0)
        for _ in range(3):
            recording.step(Decision("agent", policy=0, subgoal=MARKUP))
    curator = demoreel.Curator(path)
    key = curator.store[0].id
    curator.tag(key, MARKUP), curator.note(key, MARKUP), curator.caption(key, 0, 2, MARKUP)
    reviewer = review(store=path)
    reviewer.tab.get_by_text("Info", exact=True).click()
    places = ("task", "tags", "note", "notes", "events", "observed", "facts", "rows", "lanes")
    reviewer.sees(**dict.fromkeys(places, MARKUP), name=path.name, info="<img")
    reviewer.press("v")
    reviewer.tab.locator("#tallies").get_by_role("button", name="<img").click()
    expect(reviewer.tab).to_have_url(re.compile("where="))
    reviewer.sees(history=MARKUP, count="1 episode")
    expect(reviewer.tab.locator("img")).to_have_count(0)


def test_a_damaged_episode_is_named_and_can_be_dropped(path, review):
    frameless, stepless, sound = record(path, [0, 1, 2], shape=SHAPE)
    next((path / "shards" / frameless.id).rglob("c.0*")).unlink()
    flip(path / "shards" / stepless.id / "steps.parquet", 100)
    reviewer = review()
    reviewer.sees(problem=f"Episode {frameless.id} is damaged", rows="damaged", notes="reward")
    reviewer.press("d")
    reviewer.sees(problem=f"Episode {stepless.id} is damaged")
    assert reviewer.pixels() == stamp(1, 0, SHAPE).tobytes()
    reviewer.press("ArrowDown")
    reviewer.shows(sound)
    expect(reviewer.tab.locator("#problem")).to_be_hidden()
    assert frameless not in demoreel.open(path)


def test_episodes_appear_as_they_are_collected(path, review):
    with recorder(path) as env:
        play(env, 0, steps=2)
        reviewer = review()
        reviewer.sees(no_rows="No episodes yet", recording="1 being recorded")
        reviewer.press("k", "t", "Space", "g")  # With nothing to act on.
        play(env, 1)
    first, second = demoreel.open(path)
    reviewer.lists(first, second)
    reviewer.shows(first)
    expect(reviewer.tab.locator("#recording")).to_be_hidden()


def test_the_audits_findings_become_a_lane(path, review):
    env = gym.wrappers.TransformReward(PictureEnv(6, rgb=SHAPE), lambda _: float("nan"))
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    reviewer = review()
    reviewer.shows(episode)
    reviewer.press("a")
    reviewer.mouse.move(*reviewer.over(0.5, "audit"))
    reviewer.sees(tip=demoreel.audit(path)[0].detail)


def test_a_wrong_address_and_a_lost_server_are_both_said(stamped, review):
    reviewer = review("#episode=nobody")
    reviewer.sees(toast="There is no episode 'nobody'")
    reviewer.shows(demoreel.open(stamped)[0])
    reviewer.press("?")
    expect(reviewer.tab.locator("#help")).to_contain_text("Take over from here")
    reviewer.press("d", "Escape")
    reviewer.page.close()
    reviewer.sees(lost="No connection")
    reviewer.enter("n", "not lost")
    reviewer.sees(prompt_error="did not answer")
    expect(reviewer.tab.locator("#prompt-text")).to_have_value("not lost")
    assert demoreel.open(stamped).version == 4
