-- Reads profiles as query/catalogue.py does; profiles/codec.py packs them. docs/layout.md has the calls.

local MOST_USERS, MOST_TOPICS = 100, 2000  -- in one call, so that it holds the server for under 50 ms

local function fail(message) error({err = 'ERR ' .. message}) end

-- A shard, or on a single server all the shards of a namespace.
local function shards_at(prefix)
  if redis.call('EXISTS', prefix .. 'meta') == 1 then return {prefix} end
  local listed, prefixes = redis.pcall('GET', prefix .. 'shards'), {}
  if type(listed) ~= 'string' then fail('there is no mumd namespace with the key ' .. prefix .. 'meta') end
  for each in string.gmatch(listed, '%S+') do prefixes[#prefixes + 1] = each end
  return prefixes
end

local function header(user, packed)
  local posts, count, latest, at = struct.unpack('<I4I4d', packed)
  local handle = string.match(packed, '^%Z+', at + 16 * count)
  latest = latest == latest and latest or nil
  return {user = user, handle = handle, posts = posts, latest = latest, count = count, packed = packed}
end

-- The names that a user has had, each with the time of their latest post under it.
local function names_of(prefix, user, found)
  local names = cjson.decode(redis.call('HGET', prefix .. 'former_handles', user) or '{}')
  names[found.handle or user] = found.latest or 0
  return names
end

-- An id wins over a handle, exact case over any case, and then whoever posted under it last.
-- A hidden user keeps their names, so that nobody else is shown in their place.
local function find(prefixes, name)
  local bare = string.gsub(name, '^@', '')
  local lower, best, best_rank = string.lower(bare), nil, -math.huge
  for _, prefix in ipairs(prefixes) do
    local packed = redis.call('HGET', prefix .. 'profiles', name)
    if packed then return header(name, packed) end
    if redis.call('HEXISTS', prefix .. 'hidden', name) == 1 then return nil end
  end
  for _, prefix in ipairs(prefixes) do
    local users = cjson.decode(redis.call('HGET', prefix .. 'namesakes', lower) or '[]')
    users[#users + 1] = redis.call('HGET', prefix .. 'handles', lower) or nil
    users[#users + 1] = lower
    for _, user in ipairs(users) do
      local shown = redis.call('HGET', prefix .. 'profiles', user)
      local packed = shown or redis.call('HGET', prefix .. 'hidden', user)
      local found = packed and header(user, packed)
      for each, time in pairs(found and names_of(prefix, user, found) or {}) do
        local rank = (each == bare and 1e12 or 0) + time
        if string.lower(each) == lower and rank > best_rank then best, best_rank = shown and found, rank end
      end
    end
  end
  return best
end

-- Stored id -> the topic that it has merged into, read on first use.
local function registry_of(prefix)
  return setmetatable({}, {__index = function(registry, id)
    local stored = cjson.decode(redis.call('HGET', prefix .. 'topics', id) or '{}')
    local topic = type(stored.merged_into) == 'number' and registry[stored.merged_into] or {
      id = id,
      label = redis.call('HGET', prefix .. 'names', id) or stored.label or '',
      subject = stored.subject ~= false,
      theme = stored.theme or 'other',
    }
    registry[id] = topic
    return topic
  end})
end

-- Each group's centre holds square roots of shares, by surviving topic.
local function groups_of(prefix, registry)
  local stored = redis.call('HMGET', prefix .. 'views', 'groups', 'centres')  -- the home shard's, or a copy
  local groups = cjson.decode(stored[1] or stored[2] or '[]')
  for _, group in ipairs(groups) do
    local shares, centre, norm = {}, {}, 0
    for id, root in pairs(group.centre) do
      local topic = registry[tonumber(id)].id + 1
      shares[topic], norm = (shares[topic] or 0) + root * root, norm + root * root
    end
    for topic, share in pairs(shares) do centre[topic] = math.sqrt(share) end
    group.centre, group.norm = centre, norm
  end
  return groups
end

local function nearest_group(groups, ids, lifetime, total)
  local roots, nearest, least = {}, cjson.null, math.huge
  for at = 1, #ids do roots[at] = math.sqrt(lifetime[ids[at]] / total) end
  for _, group in ipairs(groups) do
    local centre, overlap = group.centre, 0
    for at = 1, #ids do overlap = overlap + roots[at] * (centre[ids[at] + 1] or 0) end
    if group.norm - 2 * overlap < least then nearest, least = group.id, group.norm - 2 * overlap end
  end
  return nearest
end

-- The first few in descending order of key, without sorting the rest.
local function first(ids, keys, count)
  local chosen = {}
  if #ids > count then
    local sorted = {}
    for at = 1, #ids do sorted[at] = keys[ids[at]] end
    table.sort(sorted)
    local least = sorted[#ids - count + 1]
    for _, id in ipairs(ids) do
      if keys[id] >= least then chosen[#chosen + 1] = id end
    end
  else
    chosen = ids
  end
  table.sort(chosen, function(a, b) return keys[a] > keys[b] or (keys[a] == keys[b] and a < b) end)
  return chosen
end

local function described(found, model, top, subjects_first)
  local ids, lifetime, recent, all_lifetime, all_recent, registry = {}, {}, {}, 0, 0, model.registry
  local read, packed = struct.unpack, found.packed
  for entry = 1, found.count do
    local stored, its_recent, its_lifetime = read('<I4fd', packed, 16 * entry + 1)
    local id = registry[stored].id
    if its_lifetime > 0 then
      if not lifetime[id] then ids[#ids + 1], lifetime[id], recent[id] = id, 0, 0 end
      lifetime[id], recent[id] = lifetime[id] + its_lifetime, recent[id] + its_recent
      all_lifetime, all_recent = all_lifetime + its_lifetime, all_recent + its_recent
    end
  end
  local keys, topics = {}, {}
  for _, id in ipairs(ids) do
    keys[id] = (subjects_first and not registry[id].subject) and -1 / lifetime[id] or lifetime[id]
  end
  local group = nearest_group(model.groups, ids, lifetime, all_lifetime)
  for at, id in ipairs(first(ids, keys, top)) do
    if at > top then break end
    local topic = registry[id]
    topics[at] = {
      id = id, label = topic.label, subject = topic.subject, theme = topic.theme,
      share = 100 * lifetime[id] / all_lifetime, recent = all_recent > 0 and 100 * recent[id] / all_recent or 0,
    }
  end
  return cjson.encode({
    user = found.user, handle = found.handle or cjson.null, posts = found.posts,
    latest = found.latest or cjson.null, group = group, epoch = model.epoch, topics = topics,
  })
end

local function profiles(prefix, names, top, subjects_first)
  local prefixes, replies, model = shards_at(prefix), {}, nil
  for at, name in ipairs(names) do
    local found = find(prefixes, name)
    if found and not model then
      local home, registry = prefixes[1], registry_of(prefixes[1])
      local epoch = redis.call('HGET', home .. 'views', 'epoch') or redis.call('HGET', home .. 'meta', 'epoch')
      model = {registry = registry, groups = groups_of(home, registry), epoch = tonumber(epoch or 0)}
    end
    replies[at] = found and described(found, model, top, subjects_first) or false
  end
  return replies
end

local function mumd_v1_profile(_, args)
  if #args ~= 2 then fail('give a namespace and a user') end
  return profiles(args[1] .. ':', {args[2]}, math.huge, false)[1]
end

local function mumd_v2_profiles(keys, args)
  local prefix, top = #keys == 1 and string.match(keys[1], '^(.*:)meta$'), tonumber(args[1] or '')
  if not prefix or not top or top < 1 or top % 1 ~= 0 then
    fail('give one meta key, the number of topics, and the users')
  end
  if #args - 1 > MOST_USERS or (#args - 1) * top > MOST_TOPICS then
    fail('ask for at most ' .. MOST_USERS .. ' users and ' .. MOST_TOPICS .. ' topics in all')
  end
  return profiles(prefix, {unpack(args, 2)}, top, true)
end
