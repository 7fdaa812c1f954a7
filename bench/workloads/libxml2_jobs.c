/* libxml2's jobs: a document is parsed and validated, queried with each line of JOB.xpath, and
 * written out again, as by a server that gets it many times. usage: libxml2 JOB... */

#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>

#include <libxml/parser.h>
#include <libxml/xpath.h>

enum { REQUESTS = 25 };

static bool answer(xmlXPathContext *context, const char *query, bool is_shown)
{
    xmlXPathObject *result = xmlXPathEval((const xmlChar *)query, context);
    if (!result)
        return false;
    xmlChar *text = xmlXPathCastToString(result);
    if (is_shown)
        printf("%s\n", text);
    xmlFree(text);
    xmlXPathFreeObject(result);
    return true;
}

static bool serve(const char *path, FILE *queries, bool is_shown)
{
    xmlDoc *document = xmlReadFile(path, NULL, XML_PARSE_DTDVALID | XML_PARSE_COMPACT);
    if (!document)
        return false;
    xmlXPathOrderDocElems(document);
    xmlXPathContext *context = xmlXPathNewContext(document);
    xmlXPathContextSetCache(context, 1, -1, 0);
    bool is_good = fseek(queries, 0, SEEK_SET) == 0;
    for (char query[256]; is_good && fgets(query, sizeof query, queries);)
        is_good = answer(context, query, is_shown);

    xmlChar *text = NULL;
    int size = 0;
    xmlDocDumpMemory(document, &text, &size);
    if (is_shown)
        printf("%d bytes written\n", size);
    xmlFree(text);
    xmlXPathFreeContext(context);
    xmlFreeDoc(document);
    return is_good;
}

int main(int argc, char **argv)
{
    /* Freed memory stays with the process, which keeps the kernel out of the timing. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_MMAP_MAX, 0);
    for (int i = 1; i < argc; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.xpath", argv[i]);
        FILE *queries = fopen(path, "r");
        if (!queries) {
            perror(path);
            return 1;
        }
        for (int request = 0; request < REQUESTS; request++)
            if (!serve(argv[i], queries, request == 0))
                return 1;
        fclose(queries);
    }
}
