-- A member of the crowd: a few milliseconds of work, once or for each line of its input.
local function work()
    local words = {}
    for i = 1, 1500 do
        words[i] = string.format("%x:%d", i * 48271 % 65521, i):upper()
    end
    table.sort(words)
    return #table.concat(words):gsub("%d+", tonumber)
end

if arg[1] == "once" then
    work()
else
    for _ in io.lines() do
        work()
    end
end
