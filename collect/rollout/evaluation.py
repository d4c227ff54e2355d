"""Measures how well a policy plays by itself."""

from collections.abc import Sequence
from contextlib import closing

from demoreel.collect.players.casting import Cast
from demoreel.collect.recording.destination import NOWHERE
from demoreel.collect.recording.episodes import Outcome
from demoreel.collect.rollout.collecting import collected_ids
from demoreel.collect.rollout.collector import Collector
from demoreel.collect.rollout.envs import EnvChoice, maker_of
from demoreel.collect.rollout.results import Evaluation
from demoreel.dataset.format.root import StorePath, resolve, resolve_folder
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage import Root
from demoreel.dataset.store import open_despite_damage
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.infos import achievements_of

# This is above any seed that collecting draws, or that people tend to choose.
UNSEEN_SEED = 3_000_000_000


def evaluate(
    env: EnvChoice,
    policy: Policy | str,
    *,
    episodes: int = 100,
    seed: int = UNSEEN_SEED,
    max_steps: int | None = None,
    store: StorePath | None = None,
    resume: bool = False,
    videos: StorePath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Evaluation:
    """Let a policy play by itself, and return its success rate and returns with 95% intervals.

    Args:
        env: An env, a vector env, or a function that makes either.
        policy: A callable from an observation to an action, "expert", "random", "MODULE:NAME", or
            the path of a baseline's checkpoint.
        episodes: How many episodes to play.
        seed: The first episode's seed. Episode i has the seed `seed` + i. The default is above any
            seed that collecting draws.
        max_steps: A step limit that applies as well as the env's own limit.
        store: A store to record the episodes in. By default nothing is recorded.
        resume: Play only the seeds that `store` does not yet have from this env and a policy of
            this name.
        videos: A folder in which to write an mp4 of each episode that is played.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        result = demoreel.evaluate(gym.make("CartPole-v1"), "random", episodes=10)
        print(result.mean_return, result.return_interval)
    """
    seed, episodes = checked_seed(seed), whole("episodes", episodes, 1)
    limit = None if max_steps is None else whole("max_steps", max_steps, 1)
    if resume and store is None:
        raise InputError("To resume, an evaluation must keep its episodes. Give a store.")
    pool, root = Workers(workers, cluster), NOWHERE if store is None else resolve(store)
    folder = None if videos is None else resolve_folder(videos)
    player = Collector(*maker_of(env, pool), root, limit, Cast(policy=policy), {}, folder)
    with closing(player):
        if store is None:
            seeds = range(seed, seed + episodes)
            played = dict(pool.run(player, seeds, "seed {}".format, progress, target=folder))
            outcomes = [played[each] for each in seeds]
        else:
            ids = collected_ids([player], pool, seed, episodes, resume, False, progress)
            outcomes = _outcomes_in(root, ids)
    rows = ((o.total_reward, o.length, o.success, o.best_reward) for o in outcomes)
    returns, lengths, successes, best_rewards = zip(*rows, strict=True)
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.achievements)
    reached = {name: tuple(o.achievements.get(name, False) for o in outcomes) for name in names}
    return Evaluation(seed, returns, lengths, successes, best_rewards, reached)


def _outcomes_in(root: Root, ids: Sequence[str]) -> list[Outcome]:
    """Read the outcomes as they were played. Omitting dropped episodes would flatter the policy."""
    store, outcomes = open_despite_damage(root)._with_dropped(), []
    for episode in (store[key].untrimmed for key in ids):
        rewards = episode["rewards"].tolist()
        (info,) = episode.array("info", len(episode), len(episode) + 1)
        facts = len(episode), sum(rewards), max(rewards), episode.success, achievements_of(info)
        outcomes.append(Outcome(episode.id, *facts))
    return outcomes
