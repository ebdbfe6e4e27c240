#include "storage/uri.h"

#include "storage/hdfs_site.h"
#include "storage/router.h"
#include "support/scratch.h"

#define SET(name, value) "<property><name>" name "</name><value>" value "</value></property>"
#define XINCLUDE "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>"

static void save(const scratch *place, const char *name, const char *text)
{
    char *path = tarn_sprintf("%s/%s", place->folder, name);
    assert_ok(tarn_storage_replace(place->storage, path, tarn_bytes_of(text), &err));
    tarn_free(path);
}

static int configure(void **state)
{
    scratch_setup(state);
    save(*state, "core-site.xml",
         "\xEF\xBB\xBF<?xml version='1.0'?>\r\n<?xml-stylesheet href='configuration.xsl'?>\r\n<!-- a licence "
         "-->" XINCLUDE "<property><name>\r\n fs.defaultFS </name><value>\r\n hdfs://${service}/ "
         "</value><final>true</final></property>"
         "<property name='service' value='${env.TARN_UNSET:-lake}'/>"
         "<xi:include href='absent.xml'><xi:fallback/></xi:include></configuration>");
    save(*state, "hdfs-site.xml",
         XINCLUDE SET("fs.defaultFS", "hdfs://ignored") SET("dfs.nameservices", "lake, solo,")
             SET("loop", "${loop}${loop}") "<xi:include href='more/nodes.xml'/></configuration>");
    save(*state, "more/nodes.xml",
         "<configuration>" SET("dfs.ha.namenodes.lake", " a,\n b") SET("host.lake", "one")
             SET("dfs.namenode.rpc-address.lake.a", "${host.${service}}:8020")
                 SET("dfs.namenode.rpc-address.lake.b", "two:9000")
                     SET("dfs.namenode.http-address.lake.a", "web:50070")
                         SET("dfs.namenode.http-address.lake.b", "0.0.0.0:81")
                             SET("dfs.namenode.rpc-address.solo", "three:8020") "</configuration>");
    return setenv("HADOOP_CONF_DIR", ((scratch *)*state)->folder, 1);
}

static void locations_resolve_or_are_refused(void **state)
{
    static const struct {
        const char *given, *want, *error;
    } cases[] = {
        {"s3a://b//x/./y/../z/", "s3a://b/x/z", NULL},
        {"S3://b/", "s3://b", NULL},
        {"s3://b/../../a b%20", "s3://b/a b%20", NULL},
        {"hdfs:///x", "hdfs://lake/x", NULL},
        {"hdfs:/x", "hdfs://lake/x", NULL},
        {"hdfs://nn:8020/x/", "hdfs://nn:8020/x", NULL},
        {"file:///x/", "/x", NULL},
        {"s3://key:hunter2@b/x", NULL, "no user or key"},
        {"s3://key:hunter2/hunter2@b/x", NULL, "no user or key"},
        {"s3://b/x?token=hunter2", NULL, "takes no ?"},
        {"s3://localhost:9000/b", NULL, "AWS_ENDPOINT_URL"},
        {"gs://b/x", NULL, "gs:// storage"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        char *got = NULL;
        tarn_error why = {0};
        tarn_status rc = tarn_uri_resolve(cases[i].given, &got, &why);
        if (cases[i].want
                ? !got || strcmp(got, cases[i].want) != 0
                : rc != TARN_MISUSE || !strstr(why.message, cases[i].error) || strstr(why.message, "hunter2"))
            fail_msg("%s: %s", cases[i].given, got ? got : why.message);
        tarn_free(got);
    }
}

static void assert_servers(const char *authority, const char *want)
{
    tarn_hdfs_site site = {0};
    tarn_strings servers = {0};
    tarn_buf got = {0};
    assert_ok(tarn_hdfs_site_load(&site, &err));
    assert_ok(tarn_hdfs_site_servers(&site, tarn_bytes_of(authority), &servers, &err));
    for (size_t i = 0; i < servers.count; i++)
        tarn_buf_printf(&got, "%s;", servers.items[i]);
    assert_string_equal(tarn_buf_string(&got), want);
    tarn_buf_dispose(&got);
    tarn_strings_dispose(&servers);
    tarn_hdfs_site_dispose(&site);
}

static void authorities_lead_to_web_servers(void **state)
{
    static const char *const lake[] = {"", "lake", "lake:8020", "ONE", "two:9000"};
    for (size_t i = 0; i < TARN_COUNT(lake); i++)
        assert_servers(lake[i], "http://web:50070;http://two:81;");
    assert_servers("solo", "http://three:9870;");
    assert_servers("other:8020", "http://other:9870;");
    assert_servers("[::1]:8020", "http://[::1]:9870;");
    save(*state, "hdfs-site.xml",
         "<configuration>" SET("dfs.http.policy", "HTTPS_ONLY")
             SET("dfs.namenode.https-address", "0.0.0.0:50470") "</configuration>");
    assert_servers("nn", "https://nn:50470;");
}

static void broken_settings_name_their_file(void **state)
{
    static const struct {
        const char *text, *error;
    } cases[] = {
        {"<configuration><property>", "hdfs-site.xml"},
        {XINCLUDE "<xi:include href='hdfs-site.xml'/></configuration>", "includes itself"},
        {XINCLUDE "<xi:include href='gone.xml'/></configuration>", "gone.xml, which does not exist"},
    };
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        char *got = NULL;
        save(*state, "hdfs-site.xml", cases[i].text);
        assert_fails(tarn_uri_resolve("hdfs:///x", &got, &err), TARN_INVALID, cases[i].error);
    }
}

static void one_file_has_many_spellings(void **state)
{
    static const struct {
        const char *one, *other;
        bool is_same;
    } cases[] = {
        {"s3://b/x", "s3a://b/x", true},
        {"s3://b/x", "s3://c/x", false},
        {"hdfs:///x", "hdfs://lake/x", true},
        {"hdfs://two:9000/x", "hdfs://lake/x", true},
        {"hdfs://solo/x", "hdfs://lake/x", false},
        {"hdfs://lake/x", "hdfs://lake/y", false},
        {"hdfs:///x", "/x", false},
    };
    tarn_storage *storage = NULL;
    (void)state;
    assert_ok(tarn_storage_router_new(&storage, &err));
    for (size_t i = 0; i < TARN_COUNT(cases); i++)
        if (tarn_storage_is_same(storage, cases[i].one, cases[i].other) != cases[i].is_same)
            fail_msg("%s and %s", cases[i].one, cases[i].other);
    tarn_storage_free(storage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(locations_resolve_or_are_refused, configure, scratch_teardown),
        cmocka_unit_test_setup_teardown(authorities_lead_to_web_servers, configure, scratch_teardown),
        cmocka_unit_test_setup_teardown(broken_settings_name_their_file, configure, scratch_teardown),
        cmocka_unit_test_setup_teardown(one_file_has_many_spellings, configure, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
