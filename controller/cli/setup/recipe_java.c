#include "cli/setup/recipe.h"

#include "base/text/text.h"

#include <string.h>

#define JVM_SOURCE "\\.(java|kt|groovy|scala)$"
/* Seconds in all, where JMH's defaults take minutes. */
#define JMH_MAIN "org.openjdk.jmh.Main -f 1 -wi 3 -w 200ms -i 3 -r 200ms"

static const char *tests_if_any(const Project *project, const char *tool)
{
    return project_mentions(project, "(^|/)src/test/.*" JVM_SOURCE, "@\\w*Test\\b|\\bjunit\\b|Spec")
               ? arena_printf(project->arena, "%s test", tool)
               : NULL;
}

/* A project's wrapper pins the tool's version. */
static const char *tool_of(const Project *project, const char *wrapper, const char *plain,
                           const char *flags)
{
    return project_has(project, wrapper) ? arena_printf(project->arena, "sh %s %s", wrapper, flags)
                                         : arena_printf(project->arena, "%s %s", plain, flags);
}

BuildRecipe maven_recipe(const Project *project)
{
    const char *maven = tool_of(project, "mvnw", "mvn", "-B -q");
    const char *package = arena_printf(project->arena, "%s package -DskipTests", maven);
    const bool needs_libraries = project_mentions(
        project, "(^|/)pom\\.xml$",
        "(?s)jmh-core|<dependency>((?!<scope>test<|</dependency>).)*</dependency>");
    return (BuildRecipe){
        .system = "Maven",
        .command = needs_libraries
                       ? arena_printf(project->arena, "%s dependency:copy-dependencies", package)
                       : package,
        .fallback = needs_libraries ? package : NULL,
        .tests = tests_if_any(project, maven),
        .settings = "**/pom.xml"};
}

BuildRecipe gradle_recipe(const Project *project)
{
    static const char scripts[] = "\\.gradle(\\.kts)?$";
    const char *gradle = tool_of(project, "gradlew", "gradle", "--no-daemon -q");
    /* These two tasks also gather the libraries. */
    const char *task =
        project_wants_benchmarks(project) &&
                project_mentions(project, scripts, "champeau[.\\w]*jmh")
            ? "jmhJar"
        : project_mentions(project, scripts, "['\"]application['\"]|(?m)^\\s*application\\b")
            ? "installDist"
            : NULL;
    const char *assemble = arena_printf(project->arena, "%s assemble", gradle);
    return (BuildRecipe){
        .system = "Gradle",
        .command = task != NULL ? arena_printf(project->arena, "%s %s", gradle, task) : assemble,
        .fallback = task != NULL ? assemble : NULL,
        .tests = tests_if_any(project, gradle),
        .settings = g_str_has_suffix(project->mark, ".kts") ? "*.gradle.kts" : "*.gradle"};
}

/* A benchmark's before any other. NULL if there is none, or no telling which. */
static const char *main_class(const Project *project)
{
    static const char declared[] = "\\bstatic\\s+(\\w+\\s+)*void\\s+main\\b";
    const GPtrArray *files =
        project_find(project, "(?i)^(?!.*src/test/).*bench[^/]*\\.java$", declared);
    files = files->len > 0 ? files : project_find(project, "^(?!.*src/test/).*\\.java$", declared);
    if (files->len != 1) {
        return NULL;
    }
    g_autofree char *text = project_read(project, files->pdata[0]);
    g_autofree char *package = text_find("(?m)^\\s*package\\s+([\\w.]+)", text);
    g_autofree char *name = text_find("([^/]+)\\.java$", files->pdata[0]);
    return draft_quote(project->arena, arena_printf(project->arena, "%s%s%s", package ?: "",
                                                    package != NULL ? "." : "", name));
}

/* What a product adds to the class path beside the program's jar, or NULL: a folder of libraries,
 * another module's jar, or the classes of benchmarks that are in no jar. */
static char *class_path_entry(const char *product, const char *jar)
{
    g_autofree char *libraries = text_find("^(.*/(?:dependency|lib))/[^/]+\\.jar$", product);
    g_autofree char *own_folder = g_path_get_dirname(jar);
    g_autofree char *folder = g_path_get_dirname(product);
    return libraries != NULL ? g_strconcat(libraries, "/*", NULL)
           : products_is_jar(product) && !g_str_equal(folder, own_folder)
               ? g_strdup(product)
               : text_find("^(.*/test-classes)/" JMH_LIST "$", product);
}

const char *java_run(const ProjectCopy *copy, const GPtrArray *products, const char *jar,
                     GPtrArray *outputs)
{
    Arena *arena = copy->arena;
    bool has_jmh = products_file_holds(arena_path(arena, copy->built, jar), JMH_LIST);
    GString *class_path = g_string_append(arena_string(arena), "{binary}");
    for (guint i = 0; i < products->len; i++) {
        g_autofree char *entry = class_path_entry(products->pdata[i], jar);
        char *spelled = entry != NULL ? project_copy_from_here(copy, entry) : NULL;
        if (spelled != NULL &&
            !g_ptr_array_find_with_equal_func(outputs, spelled, g_str_equal, NULL)) {
            g_ptr_array_add(outputs, spelled);
            g_string_append_printf(class_path, ":%s", draft_quote(arena, spelled));
            has_jmh = has_jmh || g_str_has_suffix(products->pdata[i], JMH_LIST);
        }
    }
    const Project project = {.arena = arena, .folder = copy->here, .files = copy->files};
    const char *start = has_jmh ? JMH_MAIN : main_class(&project);
    return start != NULL ? arena_printf(arena, "java -cp %s %s", class_path->str, start)
                         : "java -jar {binary}";
}
