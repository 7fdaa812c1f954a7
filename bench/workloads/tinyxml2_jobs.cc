// TinyXML-2's jobs: a document is parsed, surveyed by a visitor, copied, pruned and printed, as by
// a server that gets it many times. usage: tinyxml2 JOB...

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

#include <tinyxml2.h>

namespace
{

using namespace tinyxml2;

constexpr int REQUESTS = 130;

struct Survey : XMLVisitor {
    bool VisitEnter(const XMLElement &element, const XMLAttribute *attribute) override
    {
        for (; attribute; attribute = attribute->Next())
            attributes++;
        for (auto *child = element.FirstChildElement(); child; child = child->NextSiblingElement())
            with_text += child->GetText() != nullptr;
        return true;
    }

    bool Visit(const XMLText &text) override
    {
        verbatim += text.CData();
        return true;
    }

    size_t attributes = 0, with_text = 0, verbatim = 0;
};

// Drops comments and elements that hold nothing.
void prune(XMLNode &parent)
{
    for (XMLNode *node = parent.FirstChild(), *next = nullptr; node; node = next) {
        next = node->NextSibling();
        if (node->ToComment() || (node->ToElement() && node->NoChildren()))
            parent.DeleteChild(node);
        else
            prune(*node);
    }
}

bool run(const char *path)
{
    std::ifstream file(path);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    XMLDocument document, copy;
    XMLPrinter printer;
    Survey survey;
    for (int request = 0; request < REQUESTS; request++) {
        if (document.Parse(text.data(), text.size()) != XML_SUCCESS) {
            std::fprintf(stderr, "%s: %s\n", path, document.ErrorStr());
            return false;
        }
        document.Accept(&survey);
        if (request % 4 == 0)
            document.DeepCopy(&copy);
        prune(document);
        printer.ClearBuffer();
        document.Print(&printer);
    }
    std::printf("%zu attributes, %zu with text, %zu verbatim, %d bytes written\n",
                survey.attributes, survey.with_text, survey.verbatim, printer.CStrSize());
    return true;
}

} // namespace

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!run(argv[i]))
            return 1;
}
