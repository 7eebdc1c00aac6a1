/* What the real tools write too seldom for tests/e2e/test_formats_runtimes.py to meet it. */
#include "parsed.h"
#include "profile/code_lines.h"

/* Apostrophes stand for double quotes. */
static Profile *parse(const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    return parse_text(json);
}

static void refused(const char *text, const char *message)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    assert_refused(json, message);
}

static const ProfileThread *thread_at(const Profile *profile, unsigned index)
{
    return profile->threads->pdata[index];
}

/* The first thread's, as "file:line=self/total". */
static void assert_lines(const Profile *profile, const char *expected)
{
    g_autoptr(GString) all = g_string_new(NULL);
    uint32_t count = 0;
    const LineWeight *weights = thread_lines(thread_at(profile, 0), &count);
    for (uint32_t i = 0; i < count; i++) {
        const CodeLine *line = &g_array_index(profile->lines, CodeLine, weights[i].line);
        g_string_append_printf(all, "%s%s:%u=%g/%g", i > 0 ? " " : "", line->file, line->number,
                               weights[i].self, weights[i].total);
    }
    assert_string_equal(all->str, expected);
}

#define V8_NODES                                                                                   \
    "{'nodes':[{'id':7,'parent':5,'callFrame':{'functionName':'','url':'/x/b.js','lineNumber':2}," \
    "'hitCount':1},{'id':1,'callFrame':{'functionName':'(root)'},'children':[5,9]},"               \
    "{'id':9,'callFrame':{'functionName':'(idle)'}},"                                              \
    "{'id':5,'callFrame':{'functionName':'f\\u00e9\\ud83d\\ude00','url':'file:///a%20b.js'},"      \
    "'hitCount':4,'positionTicks':[{'line':3,'ticks':1},{'line':4,'ticks':3}]}]"

TEST(a_v8_sample_lasts_until_the_next_in_time)
{
    g_autoptr(Profile) profile = parse(V8_NODES ",'samples':[5,9,7,5],'timeDeltas':[90,7,-3,8]}");
    assert_stacks(profile, 0, "fé😀=8000 fé😀|(anonymous b.js:3)=3000");
    assert_true(thread_at(profile, 0)->idle == 5000);
    assert_lines(profile, "/a b.js:3=2000/2000 /a b.js:4=6000/6000");

    g_autoptr(Profile) counts = parse(V8_NODES ",'startTime':10,'endTime':20}");
    assert_stacks(counts, 0, "fé😀=8000 fé😀|(anonymous b.js:3)=2000");
}

TEST(v8_faults_are_explained)
{
    refused(V8_NODES ",'samples':[4],'timeDeltas':[1]}", "a node that it does not have");
    refused(V8_NODES ",'samples':[5,5],'timeDeltas':[1]}", "no time in timeDeltas");
    refused(V8_NODES ",'samples':[5,5", "the JSON is cut short");
    refused("{'nodes':[{'id':1,'callFrame':{'functionName':'(root)'},'children':[1]}]}", "a cycle");
    refused("{'nodes':[{'id':1,'callFrame':{},'parent':2},{'id':2,'callFrame':{},'parent':1}],"
            "'samples':[1],'timeDeltas':[1]}",
            "a cycle");
}

TEST(a_chain_of_nodes_is_read_up_to_the_limit_of_depth)
{
    g_autoptr(GString) text = g_string_new("{'startTime':0,'endTime':1,'nodes':[");
    for (unsigned id = 1; id <= PROFILE_MAX_DEPTH + 1; id++) {
        g_string_append_printf(text, "{'id':%u,'parent':%u,'hitCount':1,'callFrame':{}},", id,
                               id - 1);
    }
    refused(g_string_append(text, "]}")->str, "deeper than the limit of 65,536 frames");
}

TEST(json_faults_are_explained)
{
    refused("{'nodes':[\n {'id' 1}]}", "line 2, column 8: the JSON is damaged: ':' is missing");
    refused("{'nodes':[]} {'nodes':[]}", "more follows the JSON");
    refused("{'name':'package'}", "this JSON is not a profile");
    refused("[{'a':1}]", "this JSON is not a profile");
    g_autofree char *brackets = g_strnfill(1000000, '[');
    g_autofree char *deep = g_strconcat("{'nodes':", brackets, NULL);
    refused(deep, "nested deeper than the limit of 1,000");

    g_autoptr(Profile) stacks = parse("{main};[unknown] 3\n");
    assert_stacks(stacks, 0, "{main}|[unknown]=3");
}

TEST(trace_events_nest_by_their_times)
{
    g_autoptr(Profile) profile = parse(
        "[{'ph':'E','ts':1700000000000020},{'ph':'B','name':'main','ts':1700000000000000},"
        "{'ph':'X','name':'leaf.1','ts':1700000000000002,'dur':3.5},"
        "{'ph':'X','name':'same','ts':1700000000000001,'dur':4},"
        "{'ph':'X','name':'outer','ts':1700000000000001,'dur':4},{'ph':'i','name':'no','ts':1},\n");
    assert_stacks(profile, 0, "main=16000 main|outer|same=1000 main|outer|same|leaf.1=3000");
    assert_int_equal(profile->warnings->len, 0);
}

TEST(trace_events_without_their_other_half_are_counted)
{
    g_autoptr(Profile) profile =
        parse("{'traceEvents':[{'ph':'B','name':'a','ts':0},{'ph':'E','name':'stray','ts':1},"
              "{'ph':'B','name':'b','ts':2},{'ph':'B','name':'c','ts':3},"
              "{'ph':'E','name':'b','ts':7},{'ph':'X','name':'d','ts':8,'dur':1},{'ph':'E','ts");
    assert_stacks(profile, 0, "a=3000 a|b=1000 a|b|c=4000 a|d=1000");
    assert_contains(profile->warnings->pdata[0], "cut short");
    assert_contains(profile->warnings->pdata[1], "3 events lack");
    refused("[{'ph':'B','name':'a'}]", "event 1: it has no time");
    refused("{'traceEvents':[{'ph':'b','ts':1}]}", "no events of the phases B, E or X");
}

TEST(threads_of_two_processes_may_have_one_id)
{
    g_autoptr(Profile) profile = parse("[{'ph':'X','name':'a','ts':0,'dur':5,'pid':1,'tid':1},"
                                       "{'ph':'X','name':'b','ts':1,'dur':2,'pid':2,'tid':1},"
                                       "{'ph':'X','name':'c','ts':1,'dur':1,'pid':2,'tid':'io'}]");
    assert_stacks(profile, 0, "a=5000");
    assert_stacks(profile, 1, "b=2000");
    assert_true(thread_at(profile, 0)->tid == 1 && thread_at(profile, 1)->pid == 2);
    assert_string_equal(thread_at(profile, 2)->name, "io");
}

#define FRAMES                                                                                     \
    "{'shared':{'frames':[{'name':'f','file':'a','line':8},{'name':'f','file':'a','line':5},"      \
    "{'name':'g'}]},'profiles':["

TEST(speedscope_has_samples_or_events)
{
    g_autoptr(Profile) profile =
        parse(FRAMES "{'unit':'microseconds','samples':[[0,0,1],[0,0],[]],'weights':[1,2,4]},"
                     "{'unit':'bytes','samples':[[2]],'weights':[1]},"
                     "{'unit':'nanoseconds','endValue':20,'events':[{'type':'O','frame':2,'at':10},"
                     "{'type':'O','frame':0,'at':11},{'type':'C','frame':0,'at':14}]}]}");
    assert_stacks(profile, 0, "f|f=2000 f|f|f=1000");
    assert_lines(profile, "a:8=2000/3000 a:5=1000/1000");
    assert_int_equal(profile->functions[0].line, 5);
    assert_stacks(profile, 1, "g=7 g|f=3");
    assert_contains(profile->warnings->pdata[0], "that count ns");

    refused(FRAMES "{'samples':[[3]],'weights':[1]}]}", "a frame that it does not have");
    refused(FRAMES "{'samples':[[0]],'weights':[]}]}", "no weight");
    refused(FRAMES "{'events':[{'type':'C','frame':0,'at':1}]}]}", "closes a frame");
}

#define FIREFOX_THREAD "'tid':'7.1','pid':'7','samples':{'stack':[1,0,null,1],'weight':[1,2,4,8]}"

TEST(firefox_tables_may_be_each_threads_or_shared)
{
    const char *const texts[] = {
        "{'libs':[{'path':'/none/z.so'}],'threads':[{'stringArray':['f','a.js','0x10'],"
        "'resourceTable':{'lib':[0]},'stackTable':{'frame':[0,1],'prefix':[null,0]},"
        "'funcTable':{'name':[0,2],'fileName':[1,null],'resource':[-1,0],'lineNumber':[2,null]},"
        "'frameTable':{'func':[0,1],'line':[3,null],'address':[-1,16]}," FIREFOX_THREAD "}]}",

        "{'libs':[{'path':'/none/z.so'}],'threads':[{" FIREFOX_THREAD "}],'shared':{"
        "'stringArray':['f','a.js','0x10'],'sources':{'filename':[1]},"
        "'stackTable':{'frame':[0,1],'prefixOffset':[0,1]},"
        "'funcTable':{'name':[0,2],'source':[0,0],'lineNumber':[2,0],'flags':[25,0]},"
        "'frameTable':{'func':[0,1],'line':[3,9],'address':[0,16],'lib':[0,0],'flags':[16,2]}}}",

        "{'threads':[],'processes':[{'libs':[{'start':16,'end':64,'path':'/none/z.so'}],"
        "'threads':[{'tid':7,'pid':7,'stringTable':['f (a.js:2:11)[5]','0x20'],"
        "'frameTable':{'schema':{'location':0,'line':2},'data':[[0,false,3],[1]]},"
        "'stackTable':{'schema':{'prefix':1,'frame':0},'data':[[0,null],[1,0]]},"
        "'samples':{'schema':{'stack':0,'weight':1},'data':[[1],[0,2],[null,4],[1,8]]}}]}]}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Profile) profile = parse(texts[i]);
        assert_stacks(profile, 0, "f=2 f|[z.so]=9");
        assert_lines(profile, "a.js:3=2/11");
        assert_true(profile->functions[0].line == 2 && thread_at(profile, 0)->tid == 7);
        assert_contains(profile->warnings->pdata[0], "/none/z.so is gone");
    }
}

TEST(firefox_faults_are_explained)
{
#define ONE_FRAME "{'threads':[{'frameTable':{'func':[0]},'stackTable':"
    refused(ONE_FRAME "{'frame':[0,0],'prefix':[1,0]},'samples':{'stack':[0]}}]}", "a cycle");
    refused(ONE_FRAME "{'frame':[1]}}]}", "a frame or a caller that it does not have");
    refused(ONE_FRAME "{'frame':[0]},'samples':{'stack':[1]}}]}", "stack is not in it");
    refused(ONE_FRAME "{'frame':[0]},'samples':{'stack':[0],'weight':[-1]}}]}", "negative weights");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_v8_sample_lasts_until_the_next_in_time),
        cmocka_unit_test(v8_faults_are_explained),
        cmocka_unit_test(a_chain_of_nodes_is_read_up_to_the_limit_of_depth),
        cmocka_unit_test(json_faults_are_explained),
        cmocka_unit_test(trace_events_nest_by_their_times),
        cmocka_unit_test(trace_events_without_their_other_half_are_counted),
        cmocka_unit_test(threads_of_two_processes_may_have_one_id),
        cmocka_unit_test(speedscope_has_samples_or_events),
        cmocka_unit_test(firefox_tables_may_be_each_threads_or_shared),
        cmocka_unit_test(firefox_faults_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
