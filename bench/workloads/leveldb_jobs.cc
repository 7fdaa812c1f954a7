// LevelDB's jobs: a store is filled, then read, scanned and changed in a mix that depends on the
// job. usage: leveldb JOB...

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>

#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>

namespace leveldb
{
Env *NewMemEnv(Env *base); // Its header is not among the public ones.
}

namespace
{

struct Job {
    unsigned seed, keys, operations, longest_value;
    unsigned get_percent, scan_percent, delete_percent; // The rest are puts.
};

void check(const leveldb::Status &status)
{
    if (!status.ok() && !status.IsNotFound()) {
        std::fprintf(stderr, "%s\n", status.ToString().c_str());
        std::exit(1);
    }
}

// Holds compactions back until they are asked for, so that every run does the same work.
class SerialEnv : public leveldb::EnvWrapper
{
  public:
    using EnvWrapper::EnvWrapper;

    void Schedule(void (*function)(void *), void *argument) override
    {
        waiting.emplace_back(function, argument);
    }

    void run_waiting()
    {
        for (; !waiting.empty(); waiting.pop_front())
            waiting.front().first(waiting.front().second);
    }

  private:
    std::deque<std::pair<void (*)(void *), void *>> waiting;
};

class Client
{
  public:
    Client(const Job &job, leveldb::DB &db) : job(job), db(db), random(job.seed)
    {
    }

    void put(unsigned count)
    {
        leveldb::WriteBatch batch;
        for (unsigned i = 0; i < count; i++)
            batch.Put(key(), std::string(16 + random() % job.longest_value, 'v'));
        check(db.Write({}, &batch));
    }

    // Does one operation and returns how many bytes it read.
    size_t operate()
    {
        auto choice = random() % 100;
        if (choice < job.get_percent)
            return get();
        if (choice < job.get_percent + job.scan_percent)
            return scan();
        if (choice < job.get_percent + job.scan_percent + job.delete_percent)
            check(db.Delete({}, key()));
        else
            put(1);
        return 0;
    }

  private:
    // A quarter of the keys are drawn from a popular few.
    std::string key()
    {
        auto range = random() % 4 ? job.keys : job.keys / 50;
        return "account/" + std::to_string(random() % range * 7919 + 1000000000);
    }

    size_t get()
    {
        std::string value;
        check(db.Get({}, key(), &value));
        return value.size();
    }

    size_t scan()
    {
        std::unique_ptr<leveldb::Iterator> cursor(db.NewIterator({}));
        size_t bytes = 0;
        cursor->Seek(key());
        for (auto left = random() % 40; left > 0 && cursor->Valid(); left--, cursor->Next())
            bytes += cursor->value().size();
        check(cursor->status());
        return bytes;
    }

    const Job &job;
    leveldb::DB &db;
    std::minstd_rand random;
};

size_t run(const Job &job)
{
    std::unique_ptr<leveldb::Env> memory(leveldb::NewMemEnv(leveldb::Env::Default()));
    std::unique_ptr<const leveldb::FilterPolicy> filter(leveldb::NewBloomFilterPolicy(10));
    SerialEnv env(memory.get());
    leveldb::Options options;
    options.env = &env;
    options.filter_policy = filter.get();
    options.create_if_missing = true;
    options.write_buffer_size = 1 << 20;
    leveldb::DB *opened = nullptr;
    check(leveldb::DB::Open(options, "/store", &opened));
    std::unique_ptr<leveldb::DB> db(opened);

    Client client(job, *db);
    size_t bytes = 0;
    for (unsigned i = 0; i < job.keys / 20; i++, env.run_waiting())
        client.put(20);
    for (unsigned i = 0; i < job.operations; i++, env.run_waiting())
        bytes += client.operate();
    return bytes;
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, Job> jobs = {
        {"training", {7, 60000, 150000, 120, 45, 6, 5}},
        {"timed", {1234, 90000, 130000, 70, 55, 10, 8}},
    };
    for (int i = 1; i < argc; i++) {
        auto job = jobs.find(argv[i]);
        if (job == jobs.end())
            check(leveldb::Status::InvalidArgument("no such job", argv[i]));
        else
            std::printf("%zu bytes read\n", run(job->second));
    }
}
