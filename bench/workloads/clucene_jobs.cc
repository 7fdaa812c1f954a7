// CLucene's jobs, as in a search server: generated documents are indexed in memory and then
// searched. It trains on short messages and mostly simple queries, and is timed on long articles
// with more phrases and exclusions. usage: clucene JOB...

#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <CLucene.h>

namespace
{

using lucene::document::Field;

constexpr int INDEXED = Field::INDEX_TOKENIZED;

struct Job {
    unsigned seed, vocabulary, documents, longest_document, queries;
    std::vector<std::wstring> query_shapes; // Each @ stands for a word.
};

class Writer
{
  public:
    explicit Writer(const Job &job) : job(job), random(job.seed)
    {
    }

    // A word's frequency falls with its rank, as in natural language.
    std::wstring word()
    {
        const double place = static_cast<double>(random() % 10000) / 10000;
        std::wstring letters = L"w";
        for (auto rank = static_cast<unsigned>(std::pow(job.vocabulary, place)); rank; rank /= 50)
            letters += {L"bdfgklmnrs"[rank % 10], L"aeiou"[rank / 10 % 5]};
        return letters;
    }

    std::wstring text(unsigned most_words)
    {
        std::wstring words;
        for (auto left = 1 + random() % most_words; left > 0; left--)
            words += word() + (random() % 8 ? L" " : L", ");
        return words;
    }

    std::wstring query()
    {
        std::wstring query;
        for (const wchar_t letter : job.query_shapes[random() % job.query_shapes.size()])
            query += letter == L'@' ? word() : std::wstring(1, letter);
        return query;
    }

  private:
    const Job &job;
    std::minstd_rand random;
};

size_t run(const Job &job)
{
    Writer writer(job);
    lucene::store::RAMDirectory directory;
    lucene::analysis::standard::StandardAnalyzer analyzer;
    lucene::index::IndexWriter index(&directory, &analyzer, true);
    index.setMaxBufferedDocs(static_cast<int>(job.documents / 3 + 1));
    for (unsigned i = 0; i < job.documents; i++) {
        lucene::document::Document document; // It owns its fields.
        document.add(*new Field(L"title", writer.text(5).c_str(), Field::STORE_YES | INDEXED));
        document.add(*new Field(L"body", writer.text(job.longest_document).c_str(),
                                Field::STORE_NO | INDEXED));
        index.addDocument(&document);
    }
    index.close();

    lucene::search::IndexSearcher searcher(&directory);
    lucene::queryParser::QueryParser parser(L"body", &analyzer);
    size_t found = 0;
    for (unsigned i = 0; i < job.queries; i++) {
        const std::unique_ptr<lucene::search::Query> query(parser.parse(writer.query().c_str()));
        const std::unique_ptr<lucene::search::Hits> hits(searcher.search(query.get()));
        found += hits->length();
    }
    searcher.close();
    return found;
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, Job> jobs = {
        {"training",
         {7,
          5000,
          6000,
          30,
          3000,
          {L"@", L"@ @", L"@ @ title:@", L"+@ +@", L"+@ @", L"\"@ @\"", L"@ -@"}}},
        {"timed",
         {1234,
          20000,
          1400,
          250,
          3000,
          {L"@ @ @ @", L"+@ +@ -@", L"\"@ @\"", L"\"@ @ @\" @", L"+title:@ +(@ @)", L"@"}}},
    };
    for (int i = 1; i < argc; i++) {
        auto job = jobs.find(argv[i]);
        if (job == jobs.end()) {
            std::fprintf(stderr, "no such job: %s\n", argv[i]);
            return 1;
        }
        std::printf("%zu documents found\n", run(job->second));
    }
}
