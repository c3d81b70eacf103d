from . import formats, jobs

GROUPS = {"main": jobs.MAIN, "memory": jobs.MEMORY, "shapes": jobs.SHAPES, "formats": formats.CASES}
