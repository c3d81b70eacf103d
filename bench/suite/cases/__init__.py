from . import formats, jobs, store

GROUPS = {
    "main": jobs.MAIN,
    "memory": jobs.MEMORY,
    "shapes": jobs.SHAPES,
    "store": store.CASES,
    "formats": formats.CASES,
}
