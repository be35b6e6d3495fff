/* The lines plugin counts a file's lines with wc. It shows the C SDK. */
#include "../../c/pinfold_plugin.h"

static pinfold_status count_lines(pinfold_text arguments) {
  pinfold_text path = pinfold_member(arguments, "path");
  if (!path.data || path.data[0] != '"')
    return pinfold_answer(PINFOLD_BAD_ARGUMENTS, PINFOLD_TEXT("arguments: path must be a string"));

  pinfold_builder request = {0};
  pinfold_put(&request, PINFOLD_TEXT("\"op\":\"run\",\"spec\":{\"argv\":[\"wc\",\"-l\",\"--\","));
  pinfold_put(&request, path);
  pinfold_put(&request, PINFOLD_TEXT("]}"));
  pinfold_reply wc = pinfold_request(pinfold_built(&request), (pinfold_text){0});
  if (wc.error.data) return pinfold_pass_error(wc);
  if (!pinfold_equal(pinfold_member(wc.ok, "ok"), "true")) return pinfold_answer(PINFOLD_FAILED, pinfold_stderr(wc));

  pinfold_builder result = {0};
  pinfold_put(&result, PINFOLD_TEXT("{\"lines\":"));
  pinfold_put_number(&result, pinfold_number(pinfold_stdout(wc)));
  pinfold_put(&result, PINFOLD_TEXT("}"));
  return pinfold_answer(PINFOLD_DONE, pinfold_built(&result));
}

static const pinfold_tool tools[] = {{
    "count_lines",
    "Count the lines of a file.",
    "{\"type\":\"object\",\"properties\":{\"path\":{\"type\":\"string\"}},\"required\":[\"path\"]}",
    count_lines,
}};

PINFOLD_PLUGIN(tools, 1)
