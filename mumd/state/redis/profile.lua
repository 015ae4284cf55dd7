#!lua name=mumd_v1

-- FCALL_RO mumd_v1_profile 0 NAMESPACE USER gives a profile as JSON, or nil. sums.py packs the value.

local function find(prefix, name)
  local bare = string.gsub(name, '^@', '')
  local owner = redis.call('HGET', prefix .. 'handles', string.lower(bare))
  for _, user in ipairs({name, owner or bare, string.lower(bare)}) do
    local packed = redis.call('HGET', prefix .. 'profiles', user)
    if packed then return user, packed end
  end
end

local function survivor(prefix, id)
  local topic = cjson.decode(redis.call('HGET', prefix .. 'topics', id))
  if topic.merged_into ~= cjson.null then return survivor(prefix, topic.merged_into) end
  return id, redis.call('HGET', prefix .. 'names', id) or topic.label
end

local function profile(_, args)
  if #args ~= 2 then return redis.error_reply('ERR give a namespace and a user') end
  local prefix = args[1] .. ':'
  local user, packed = find(prefix, args[2])
  if not user then return false end
  local posts, count, _, at = struct.unpack('<I4I4d', packed)
  local topics, by_id, all_lifetime, all_recent = {}, {}, 0, 0
  for _ = 1, count do
    local stored, recent, lifetime
    stored, recent, lifetime, at = struct.unpack('<I4fd', packed, at)
    local id, label = survivor(prefix, stored)
    if not by_id[id] then
      by_id[id] = {id = id, label = label, share = 0, recent = 0}
      topics[#topics + 1] = by_id[id]
    end
    by_id[id].share, by_id[id].recent = by_id[id].share + lifetime, by_id[id].recent + recent
    all_lifetime, all_recent = all_lifetime + lifetime, all_recent + recent
  end
  for _, topic in ipairs(topics) do
    topic.share = 100 * topic.share / all_lifetime
    topic.recent = all_recent > 0 and 100 * topic.recent / all_recent or 0
  end
  table.sort(topics, function(a, b) return a.share > b.share or (a.share == b.share and a.id < b.id) end)
  local handle = string.match(packed, '^%Z+', at) or cjson.null
  return cjson.encode({user = user, handle = handle, posts = posts, topics = topics})
end

redis.register_function{function_name = 'mumd_v1_profile', callback = profile, flags = {'no-writes'}}
