ATOMIC_TASK_DATASETS = {"Lift": {"horizon": 150}}
COMPOSITE_TASK_DATASETS = {"Stack": {"horizon": 3}}
TARGET_TASKS = {"atomic_seen": ["Lift", "Stack"]}
PRETRAINING_TASKS = {}
