#include <curl/curl.h>

// Swift cannot call curl_easy_setopt or curl_easy_getinfo, which take a variable number of arguments.

static inline void zonelog_curl_set_number(CURL *handle, CURLoption option, long value) {
    curl_easy_setopt(handle, option, value);
}

static inline void zonelog_curl_set_pointer(CURL *handle, CURLoption option, const void *value) {
    curl_easy_setopt(handle, option, value);
}

/// libcurl copies the text.
static inline void zonelog_curl_set_text(CURL *handle, CURLoption option, const char *value) {
    curl_easy_setopt(handle, option, value);
}

static inline void zonelog_curl_set_callbacks(
    CURL *handle, void *context, curl_write_callback on_body, curl_xferinfo_callback on_progress) {
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, context);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, context);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

static inline long zonelog_curl_status(CURL *handle) {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/// In seconds, or 0 if the reply had no Retry-After.
static inline curl_off_t zonelog_curl_retry_after(CURL *handle) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    return seconds;
}

/// NULL if the reply had none. It lasts until the handle's next use.
static inline const char *zonelog_curl_header(CURL *handle, const char *name) {
    struct curl_header *header = NULL;
    return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}
