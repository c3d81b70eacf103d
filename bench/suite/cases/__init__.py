from . import formats, h2o, jobs, modules, python, shapes, store, structures, triples, web, windows

GROUPS = {
    "main": jobs.MAIN,
    "memory": jobs.MEMORY,
    "shapes": [*shapes.CASES, *structures.CASES],
    "queries": shapes.QUERIES,
    "h2o": h2o.CASES,
    "store": store.CASES,
    "formats": formats.CASES,
    "modules": modules.CASES,
    "windows": windows.CASES,
    "web": web.CASES,
    "triples": triples.CASES,
    "python": python.CASES,
}
