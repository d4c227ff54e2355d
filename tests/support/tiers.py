"""Which tests are slow, and why. `make quick` runs none of them."""

# By a marker's name: what it means, and the paths whose tests all have it.
TIERS = {
    "browser": ("drives a real browser", []),
    "faults": ("kills processes, or damages and fills disks", ["faults/"]),
    "processes": (
        "starts servers, workers, clusters or trainers",
        [
            "dataset/jobs/",
            "dataset/storage/",
            "dataset/publishing/",
            "dataset/loading/test_trainers.py",
        ],
    ),
    "learning": (
        "trains a model",
        [
            "collect/test_baseline.py",
            "collect/test_dagger.py",
            "collect/inverse/test_learning.py",
            "test_recipes.py",
            "test_diamond_recipe.py",
            "dataset/annotation/test_scoring.py",
        ],
    ),
    "models": ("downloads and runs a pretrained model", ["dataset/annotation/test_models.py"]),
    "thorough": ("repeats other tests' work in another setting, at length", []),
    "java": ("builds or runs Java", ["mod/", "sim/bridge/test_old_mod.py"]),
    "docs": (
        "runs the docs, or builds the package",
        ["test_docs.py", "test_package.py", "test_benchmarks.py", "test_examples.py"],
    ),
    "games": (
        "plays whole games, or starts another simulator",
        [
            "sim/test_expert.py",
            "sim/test_fair_expert.py",
            "sim/world/test_determinism.py",
            "sim/adapters/",
            "cli/test_bridge.py",
        ],
    ),
}

# Long tests that repeat others' work in another setting. `.ci/run` leaves them out, to end in time.
THOROUGH = (
    "test_another_process_gives_the_same_with_code_for_the_plainest_processor",
    "test_it_obtains_every_item",
    "test_several_games_are_several_ports",
    "test_machines_that_share_only_a_bucket_collect_into_it_and_render_from_it",
    "test_a_job_outlives_dask_workers_but_not_its_scheduler",
    "test_a_killed_workers_episode_is_played_again_and_stored_once[on a cluster]",
    "test_an_export_on_a_cluster_leaves_out_what_is_damaged",
    "test_resume_finishes_an_interrupted_command[2-2]",
    "test_resume_finishes_an_interrupted_command[9-1]",
    "test_each_epoch_serves_every_window_once_in_a_new_order[WindowSampler-lightning-1]",
    "test_each_epoch_serves_every_window_once_in_a_new_order[StreamSampler-lightning-1]",
    "test_the_commands_on_each_page_run_as_written[hcraft.md]",
    "test_the_commands_on_each_page_run_as_written[scaling.md]",
    "test_the_commands_on_each_page_run_as_written[dagger.md]",
    "test_the_commands_on_each_page_run_as_written[exporting.md]",
    "test_the_own_model_example_balances_the_pole",
    "test_every_format_holds_what_it_does_alone",
    "test_resume_keeps_the_parts_of_the_same_export_only",
    "test_rendering_survives_a_kill_and_reports_as_it_does_alone",
    "test_importing_reports_as_it_does_alone",
    "test_replay_on_a_cluster",
    "test_a_seed_that_always_kills_is_named_and_the_rest_are_done",
    "test_a_new_job_adds_its_own_episodes_and_other_stores_have_other_ids",
    "test_many_envs_and_workers_give_the_run_of_one_env_and_resume_it",
    "test_the_command_gives_the_same_with_workers",
    "test_a_kill_at_any_file_operation_breaks_no_promise[compact]",
    "test_each_epoch_serves_every_window_once_in_a_new_order[WindowSampler-accelerate-1]",
    "test_the_baseline_clones_the_way_to_a_diamond",
    "test_it_tells_the_experts_keys_and_turns_in_unseen_worlds",
    "test_workers_label_as_one_process_does",
    "test_the_commands_on_each_page_run_as_written[labelling.md]",
    "test_the_python_on_each_page_runs_as_written[labelling.md]",
    "test_the_experts_play_raises_nothing[Diamond",
    "test_streams_stay_whole[lightning-1]",
    "test_each_epoch_serves_every_window_once_in_a_new_order[StreamSampler-accelerate-1]",
    "test_a_kill_at_any_file_operation_breaks_no_promise[gc]",
    "test_every_codec_serves_the_episodes_own_frames[spawn-jpeg]",
    "test_no_flip_or_cut_is_misread_and_check_names_each[video-no checkpoint]",
    "test_the_plain_pytorch_example_lowers_its_loss",
    "test_a_tiny_pusht_imports_trains_and_plays_in_the_real_env[pixels]",
)


def tiers_of(path, name, fixtures):
    """`path` is from the tests' folder."""
    found = {tier for tier, (_, paths) in TIERS.items() if path.startswith(tuple(paths))}
    found |= {"thorough"} if name.startswith(THOROUGH) else set()
    return found | ({"browser"} if {"tab", "chromium", "firefox"} & set(fixtures) else set())
