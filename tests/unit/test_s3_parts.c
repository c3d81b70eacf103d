/* S3's limit on the parts of an object. Real ones would come to 50 GB, so these have a byte each,
 * and go to a server on loopback that only counts them. */
#include "support/stores.h"

#include "fs/storage.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_PARTS 10000

static atomic_int highest_sent, listed;

static bool answer(FILE *in, int link)
{
    char first[2048], line[2048];
    size_t size = 0;

    if (!fgets(first, sizeof first, in))
        return false;
    while (fgets(line, sizeof line, in) && *line != '\r') {
        if (strncasecmp(line, "Content-Length:", 15) == 0)
            size = strtoul(line + 15, NULL, 10);
        if (strncasecmp(line, "Expect:", 7) == 0)
            dprintf(link, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    char *body = calloc(size + 1, 1);
    const bool is_whole = body && fread(body, 1, size, in) == size;
    const char *part = strstr(first, "partNumber=");
    if (part)
        highest_sent = (int)strtol(strchr(part, '=') + 1, NULL, 10);
    for (size_t at = 0; is_whole && at + 6 <= size; at++)
        listed += memcmp(body + at, "<Part>", 6) == 0;
    free(body);
    const char *reply = strstr(first, "?uploads") ? "<R><UploadId>u</UploadId></R>"
                        : part                    ? ""
                               : "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>";
    return is_whole &&
           dprintf(link, "HTTP/1.1 200 OK\r\nETag: \"e\"\r\nContent-Length: %zu\r\n\r\n%s",
                   strlen(reply), reply) > 0;
}

static void *serve(void *listener)
{
    for (int link; (link = accept(*(int *)listener, NULL, NULL)) >= 0;) {
        FILE *in = fdopen(link, "r");
        while (answer(in, link))
            continue;
        fclose(in);
    }
    return NULL;
}

static int start_server(void **state)
{
    static int listener;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    pthread_t thread;
    char url[64];

    (void)state;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 4) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return -1;
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    return clearenv() || setenv("AWS_ENDPOINT_URL", url, 1) || setenv("HOME", ".", 1) ||
           pthread_create(&thread, NULL, serve, &listener) || pthread_detach(thread);
}

static void test_parts_of_an_object(void **state)
{
    rm_upload upload = {0};
    rm_location at;

    (void)state;
    assert_ok(rm_locate("s3://bucket/object", &at, ERR));
    for (; upload.parts < MOST_PARTS; upload.parts++)
        assert_ok(rm_s3.send_part(&at, &upload, rm_text("x"), ERR));
    assert_fails(rm_s3.send_part(&at, &upload, rm_text("x"), ERR), ROWMILL_IO, "10000 parts");
    assert_fails(rm_s3.finish(&at, &upload, rm_text("x"), ERR), ROWMILL_IO, "10000 parts");
    assert_int_equal(listed, 0);
    assert_ok(rm_s3.finish(&at, &upload, rm_text(""), ERR));
    assert_int_equal(highest_sent, MOST_PARTS);
    assert_int_equal(listed, MOST_PARTS);
    rm_buffer_free(&upload.id);
    rm_buffer_free(&upload.manifest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_parts_of_an_object)};

    return cmocka_run_group_tests(tests, start_server, NULL);
}
