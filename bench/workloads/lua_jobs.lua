-- Lua's jobs: everyday scripting tasks, in a mix that depends on the job.
-- usage: lua lua_jobs.lua JOB...

local JOBS = {
    training = { seed = 11, size = 900, words = 14, records = 8, routes = 12, bodies = 8, queues = 14 },
    timed = { seed = 4242, size = 1500, words = 5, records = 8, routes = 5, bodies = 8, queues = 6 },
}

local random = math.random
local tasks = {}

local function random_word()
    local letters = {}
    for i = 1, random(2, 5) do
        letters[i] = string.char(96 + random(7))
    end
    return table.concat(letters)
end

-- Counts and ranks the words of a text.
function tasks.words(size)
    local lines = {}
    for i = 1, size * 2 do
        lines[i] = ("%s %s, %s %d."):format(random_word(), random_word(), random_word():upper(), i)
    end
    local counts, words = {}, {}
    for word in table.concat(lines, "\n"):lower():gmatch("%a+") do
        if not counts[word] then
            words[#words + 1] = word
        end
        counts[word] = (counts[word] or 0) + 1
    end
    table.sort(words, function(a, b)
        return counts[a] > counts[b] or counts[a] == counts[b] and a < b
    end)
    return #words + counts[words[1]]
end

local function serialize(value, out)
    if type(value) == "table" then
        out[#out + 1] = "{"
        for key, field in pairs(value) do
            out[#out + 1] = type(key) == "string" and key .. "=" or ""
            serialize(field, out)
            out[#out + 1] = ","
        end
        out[#out + 1] = "}"
    else
        out[#out + 1] = type(value) == "string" and ("%q"):format(value) or tostring(value)
    end
    return out
end

-- Writes records as Lua source and loads them again.
function tasks.records(size)
    local records = {}
    for i = 1, size do
        records[i] = { id = i, name = random_word(), open = i % 3 == 0, at = { random(99), random(99) } }
    end
    local total = 0
    for _, record in ipairs(load(table.concat(serialize(records, { "return " })))()) do
        total = total + #record.name + (record.open and record.at[1] or record.at[2])
    end
    return total
end

local Heap = {}
Heap.__index = Heap

function Heap:push(item)
    local at = #self + 1
    while at > 1 and self[at // 2].cost > item.cost do
        self[at], at = self[at // 2], at // 2
    end
    self[at] = item
end

function Heap:pop()
    local top, last, at = self[1], table.remove(self), 1
    local count = #self
    while at * 2 <= count do
        local child = at * 2
        if child < count and self[child + 1].cost < self[child].cost then
            child = child + 1
        end
        if self[child].cost >= last.cost then
            break
        end
        self[at], at = self[child], child
    end
    if count > 0 then
        self[at] = last
    end
    return top
end

-- Finds the shortest routes through a random graph.
function tasks.routes(size)
    local roads = {}
    for town = 1, size * 2 do
        roads[town] = {}
        for i = 1, 4 do
            roads[town][i] = { to = random(size * 2), length = random(50) }
        end
    end
    local heap, settled, total = setmetatable({ { town = 1, cost = 0 } }, Heap), {}, 0
    while #heap > 0 do
        local item = heap:pop()
        if not settled[item.town] then
            settled[item.town], total = true, total + item.cost
            for _, road in ipairs(roads[item.town]) do
                heap:push({ town = road.to, cost = item.cost + road.length })
            end
        end
    end
    return total
end

local Vector = {}

local function vector(x, y)
    return setmetatable({ x = x, y = y }, Vector)
end

function Vector.__add(a, b)
    return vector(a.x + b.x, a.y + b.y)
end

function Vector.__mul(a, factor)
    return vector(a.x * factor, a.y * factor)
end

-- Moves bodies around a centre of gravity.
function tasks.bodies(size)
    local total = 0
    for _ = 1, size // 10 do
        local place, speed = vector(1 + random(), random()), vector(0, 0.7)
        for _ = 1, 50 do
            local distance = math.sqrt(place.x ^ 2 + place.y ^ 2)
            speed = speed + place * (-0.05 / distance ^ 3)
            place = place + speed * 0.05
        end
        total = total + math.floor(math.abs(place.x) * 10)
    end
    return total
end

-- Passes numbers through coroutines and closures.
function tasks.queues(size)
    local function stage(source, change)
        return coroutine.wrap(function()
            for value in source do
                coroutine.yield(change(value))
            end
        end)
    end
    local left = size * 10
    local source = function()
        left = left - 1
        return left > 0 and random(1 << 20) or nil
    end
    for shift = 1, 3 do
        source = stage(source, function(value)
            return (value ~ value >> shift) * 31 & 0xfffff
        end)
    end
    local total = 0
    for value in source do
        total = total + value % 10
    end
    return total
end

for _, name in ipairs(arg) do
    local job = assert(JOBS[name], "no such job")
    math.randomseed(job.seed)
    for _, task in ipairs({ "words", "records", "routes", "bodies", "queues" }) do
        local total = 0
        for _ = 1, job[task] do
            total = total + tasks[task](job.size)
        end
        print(task, total)
    end
end
