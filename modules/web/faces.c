/* Finds faces in images, and writes each one's box as triples. */
#include "opencv_shim.h"
#include "urls.h"
#include "web_parts.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#define VOCABULARY "urn:rowmill:"
#define MOST_PIXELS (64 * 1024 * 1024)

typedef struct settings {
    const web_opencv *opencv;
    const char *cascade, *cascade_file; /* as it was named, and where it is */
    int least_size;
} settings;

typedef struct extent {
    uint64_t width, height;
} extent;

static uint64_t number_at(rowmill_bytes image, size_t at, size_t size, bool is_big_endian)
{
    uint64_t number = 0;

    for (size_t b = 0; b < size && at + size <= image.size; b++)
        number |= (uint64_t)(unsigned char)image.data[at + b]
                  << 8 * (is_big_endian ? size - 1 - b : b);
    return number;
}

static bool has_at(rowmill_bytes image, size_t at, const char *mark)
{
    return image.size >= at + strlen(mark) && memcmp(image.data + at, mark, strlen(mark)) == 0;
}

static extent jpeg_extent(rowmill_bytes image)
{
    for (size_t at = 2; number_at(image, at, 1, true) == 0xff;) {
        const uint64_t marker = number_at(image, at + 1, 1, true);
        if (marker >> 4 == 0xc && marker != 0xc4 && marker != 0xc8 && marker != 0xcc)
            return (extent){number_at(image, at + 7, 2, true), number_at(image, at + 5, 2, true)};
        if (marker < 0xc0 || (marker >= 0xd0 && marker <= 0xda))
            break;
        at += marker == 0xff ? 1 : 2 + number_at(image, at + 2, 2, true);
    }
    return (extent){0};
}

static extent webp_extent(rowmill_bytes image)
{
    const uint64_t packed = number_at(image, 21, 4, false);

    if (has_at(image, 12, "VP8X"))
        return (extent){number_at(image, 24, 3, false) + 1, number_at(image, 27, 3, false) + 1};
    if (has_at(image, 12, "VP8L"))
        return (extent){(packed & 0x3fff) + 1, (packed >> 14 & 0x3fff) + 1};
    return (extent){number_at(image, 26, 2, false) & 0x3fff,
                    number_at(image, 28, 2, false) & 0x3fff};
}

/* As its header states it. It is 0 for other formats, which so never reach a decoder. */
static extent extent_of(rowmill_bytes image)
{
    if (has_at(image, 0, "\xff\xd8"))
        return jpeg_extent(image);
    if (has_at(image, 0, "\x89PNG\r\n\x1a\n") && has_at(image, 12, "IHDR"))
        return (extent){number_at(image, 16, 4, true), number_at(image, 20, 4, true)};
    return has_at(image, 0, "RIFF") && has_at(image, 8, "WEBP") ? webp_extent(image) : (extent){0};
}

static rowmill_status write_face(rowmill_task *task, rowmill_bytes url, web_box box)
{
    static const char *const properties[] = {VOCABULARY "x", VOCABULARY "y", VOCABULARY "width",
                                             VOCABULARY "height"};
    const int numbers[] = {box.x, box.y, box.width, box.height};
    char label[64];

    snprintf(label, sizeof label, "face-%d-%d-%d-%d", box.x, box.y, box.width, box.height);
    const rowmill_term face = rowmill_blank(url, rowmill_bytes_of(label));
    for (size_t p = 0; p < sizeof numbers / sizeof *numbers; p++)
        rowmill_write_triple(task, face, rowmill_iri(properties[p]),
                             rowmill_literal_of(task, rowmill_long(numbers[p])));
    return rowmill_write_triple(task, rowmill_url(url), rowmill_iri(VOCABULARY "face"), face);
}

static rowmill_status find_faces(rowmill_task *task)
{
    const settings *own = task->context;
    const rowmill_resource image = rowmill_resource_of(task);
    const extent size = extent_of(image.body);
    const web_box *boxes = NULL;

    if (!web_has_scheme(image.url))
        return rowmill_count(task, "URLS_WITHOUT_SCHEME", 1);
    if (size.width * size.height > MOST_PIXELS)
        return rowmill_count(task, "IMAGES_TOO_LARGE", 1);
    const int count = size.width && size.height
                          ? own->opencv->detect(*(web_detector **)task->state, image.body,
                                                own->least_size, &boxes)
                          : -1;
    if (count < 0)
        return count == -1 ? rowmill_count(task, "IMAGES_UNDECODABLE", 1)
                           : rowmill_fail(task, "OpenCV failed to search the image");
    for (int f = 0; f < count; f++)
        write_face(task, image.url, boxes[f]);
    rowmill_count(task, "FACES_FOUND", count);
    rowmill_count(task, "IMAGES_SEARCHED", 1);
    return rowmill_emit(task, rowmill_string_of(image.url),
                        rowmill_record(rowmill_long(image.timestamp), rowmill_long(count)));
}

static rowmill_status open_detector(rowmill_task *task)
{
    const settings *own = task->context;

    return (*(web_detector **)task->state = own->opencv->open(own->cascade_file))
               ? ROWMILL_OK
               : rowmill_fail(task, "%s is no Haar cascade; -Dfaces.cascade=FILE names another",
                              own->cascade);
}

static rowmill_status close_detector(rowmill_task *task)
{
    ((const settings *)task->context)->opencv->close(*(web_detector **)task->state);
    return ROWMILL_OK;
}

/* It lies beside the program or library that holds this code, or where that is installed. */
static const web_opencv *load_shim(void)
{
    static const char *const folders[] = {"", "../" WEB_LIBRARY_FOLDER "/"};
    char own[PATH_MAX], path[2 * PATH_MAX];
    struct link_map *map;
    void *library = NULL;
    Dl_info info;

    if (!dladdr1(folders, &info, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(*map->l_name ? map->l_name : "/proc/self/exe", own))
        return NULL;
    strrchr(own, '/')[1] = '\0';
    for (size_t f = 0; !library && f < sizeof folders / sizeof *folders; f++) {
        snprintf(path, sizeof path, "%s%s" WEB_SHIM_FILE, own, folders[f]);
        library = dlopen(path, RTLD_LAZY);
    }
    return library ? dlsym(library, WEB_SHIM_SYMBOL) : NULL;
}

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    const int64_t least = rowmill_setting_long(task, "min.facedetect.size", 80);
    settings *own = rowmill_alloc(task, sizeof *own);

    if (!own)
        return ROWMILL_NO_MEMORY;
    if (least < 1 || least > UINT16_MAX)
        return rowmill_fail(task, "min.facedetect.size is from 1 to %d pixels", UINT16_MAX);
    if (!(own->opencv = load_shim()))
        return rowmill_fail(task,
                            "it needs " WEB_SHIM_FILE ", which is built where OpenCV is: "
                            "install libopencv-objdetect-dev and opencv-data, and build again");
    own->cascade = rowmill_setting(task, "faces.cascade", own->opencv->frontal_cascade);
    own->cascade_file = rowmill_file(task, own->cascade);
    own->least_size = (int)least;
    part->context = own;
    return own->cascade_file ? ROWMILL_OK : ROWMILL_NO_MEMORY;
}

const rowmill_part rm_faces = {
    .kind = ROWMILL_MAPPER,
    .resources = ROWMILL_CONTENT,
    .mime_types = ROWMILL_NAMES("image/*"),
    .key_name = "url",
    .value_schema =
        WEB_RECORD("Image", WEB_FIELD("timestamp", "long") "," WEB_FIELD("faces", "long")),
    .slow_setup = true,
    .state_size = sizeof(web_detector *),
    .configure = configure,
    .setup = open_detector,
    .run = find_faces,
    .cleanup = close_detector};
