// SPDX-License-Identifier: Apache-2.0
// json.cc - parses, copies and prints a document with RapidJSON.
#include <rapidjson/document.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>
#include <string>

int main()
{
    std::string text = "[";
    for (int i = 0; i < 20000; i++)
        text += R"({"id":)" + std::to_string(i) + R"(,"name":"caf\u00e9 \"x\"","at":[)" + std::to_string(i / 7.0) +
                R"(,1e-7],"more":{"ok":true,"none":null}},)";
    text.back() = ']';
    for (int round = 0; round < 20; round++) {
        rapidjson::Document document, copy;
        document.Parse(text.c_str());
        copy.CopyFrom(document, copy.GetAllocator());
        rapidjson::StringBuffer out;
        rapidjson::PrettyWriter<rapidjson::StringBuffer> writer(out);
        if (copy != document || !copy.Accept(writer))
            return 1;
    }
    return 0;
}
