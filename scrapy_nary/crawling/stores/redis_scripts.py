"""The Lua scripts of the shared store. Redis runs each as one step.

To Redis, a key that it has lost looks like an empty one. So the hash ``check`` holds how many keys the
last script left, which shows a flush or an eviction, and how many changes each worker has made, which
shows a return to an older snapshot.
"""

# For this long after a crawl ends, a worker that starts is taken to be late for it, not the start of another.
LATE_SECONDS = 60
_RESULT_SECONDS = 3600
DATA_LOST = "NARY_DATA_LOST"

# The names of the keys are a stored format. The set `spoilt` holds the `failed_keys` of the results.
# KEYS[1] names the current crawl. ARGV[1] starts the names of one crawl's keys.
COMMON = f"""
local function key(name) return ARGV[1] .. name end
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function keys_of(prefix)
  local keys = {{}}
  local names = 'check last tasks queue leases counts problems losses spoilt once claims'
  for name in string.gmatch(names, '%a+') do table.insert(keys, prefix .. name) end
  return keys
end

local function expire(prefix)
  for _, name in ipairs(keys_of(prefix)) do redis.call('EXPIRE', name, {_RESULT_SECONDS}) end
end

local function count_keys(prefix) return redis.call('EXISTS', unpack(keys_of(prefix))) end
local function is_whole(prefix)
  return tonumber(redis.call('HGET', prefix .. 'check', 'keys')) == count_keys(prefix)
end

local function add(result)
  for _, task in ipairs(result.tasks) do
    local number = redis.call('INCR', key('last'))
    redis.call('HSET', key('tasks'), number, task[2])
    redis.call('ZADD', key('queue'), number - task[1] * 2^36, number)
  end
  for name, count in pairs(result.counts) do redis.call('HINCRBY', key('counts'), name, count) end
  for name, problem in pairs(result.problems) do redis.call('HSETNX', key('problems'), name, problem) end
  for _, loss in ipairs(result.losses) do redis.call('RPUSH', key('losses'), loss) end
  for _, once in ipairs(result.failed_keys) do redis.call('SADD', key('spoilt'), once) end
  local finished = {{}}
  for once, change in pairs(result.once) do
    if redis.call('HINCRBY', key('once'), once, change) == 0
        and redis.call('SISMEMBER', key('spoilt'), once) == 0 then
      table.insert(finished, once)
    end
  end
  if redis.call('EXISTS', key('tasks')) == 0 then
    if redis.call('HGET', KEYS[1], 'prefix') == ARGV[1] then redis.call('EXPIRE', KEYS[1], {LATE_SECONDS}) end
    expire(ARGV[1])
  end
  return finished
end
"""
# Every script but JOIN runs inside this one. The last two arguments are the worker and its changes so far.
CHECKED = f"""
local known, worker = tonumber(table.remove(ARGV)), table.remove(ARGV)
local changes = tonumber(redis.call('HGET', key('check'), worker)) or 0
if changes < known or not is_whole(ARGV[1]) then
  redis.call('DEL', key('check'))  -- Now every worker can tell.
  expire(ARGV[1])
  return redis.error_reply('{DATA_LOST} of this crawl')
end
local function note_change() changes = redis.call('HINCRBY', key('check'), worker, 1) end
local result = (function() %s end)()
redis.call('HSET', key('check'), 'keys', count_keys(ARGV[1]))
return {{changes, result or false}}
"""
JOIN = """
local identity, prefix = unpack(redis.call('HMGET', KEYS[1], 'identity', 'prefix'))
local function is_under_way()
  return redis.call('EXISTS', prefix .. 'tasks') == 1
    and redis.call('EXISTS', prefix .. 'counts', prefix .. 'leases') > 0
end
local was_lost = identity and not is_whole(prefix)
if not identity or was_lost or (identity ~= ARGV[2] and not is_under_way()) then
  if identity then expire(prefix) end
  redis.call('DEL', KEYS[1])
  redis.call('HSET', KEYS[1], 'prefix', ARGV[1], 'identity', ARGV[2], 'started', ARGV[3], 'clock', now)
  for _, claim in ipairs(cjson.decode(ARGV[5])) do redis.call('HSET', key('claims'), claim[1], claim[2]) end
  redis.call('HSET', key('check'), 'keys', 0)
  add(cjson.decode(ARGV[4]))
  redis.call('HSET', key('check'), 'keys', count_keys(ARGV[1]))
end
local crawl = redis.call('HMGET', KEYS[1], 'prefix', 'identity', 'started', 'clock')
crawl[4] = tostring(now - crawl[4])
crawl[5] = was_lost
return crawl
"""
TAKE = """
for _, number in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), '-inf', now)) do
  redis.call('ZREM', key('leases'), number)
  redis.call('ZADD', key('queue'), '-inf', number)
end
local taken = {}
for _, number in ipairs(redis.call('ZRANGE', key('queue'), 0, ARGV[2] - 1)) do
  redis.call('ZREM', key('queue'), number)
  redis.call('ZADD', key('leases'), now + ARGV[3], number)
  table.insert(taken, {number, redis.call('HGET', key('tasks'), number)})
end
if #taken > 0 then note_change() end
return taken
"""
GIVE_BACK = """
if redis.call('ZREM', key('leases'), ARGV[2]) == 1 then
  redis.call('ZADD', key('queue'), ARGV[2] - ARGV[3] * 2^36, ARGV[2])
end
"""
FINISH = """
if redis.call('HDEL', key('tasks'), ARGV[2]) == 0 then return {} end  -- Another worker got there first.
redis.call('ZREM', key('leases'), ARGV[2])
redis.call('ZREM', key('queue'), ARGV[2])
note_change()
return add(cjson.decode(ARGV[3]))
"""
LEASE = """
for index = 3, #ARGV do redis.call('ZADD', key('leases'), 'XX', now + ARGV[2], ARGV[index]) end
"""
CLAIM = """
if redis.call('HSETNX', key('claims'), ARGV[2], ARGV[3]) == 1 then note_change() end
return redis.call('HGET', key('claims'), ARGV[2])
"""
OWNER = "return redis.call('HGET', key('claims'), ARGV[2])"
HAS_TASKS = "return redis.call('EXISTS', key('tasks'))"
