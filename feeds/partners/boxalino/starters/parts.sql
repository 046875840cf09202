-- The sheet's rows, and a further row for each category, tag, image and option that a cell lists.
with items as (
  select sheet.* exclude (line, language, currency, status, sku_status),
    -- A parent's row comes before its variants', so that the product takes its texts.
    row_number() over (order by is_sku or title is null, sheet.line) as line,
    coalesce(sheet.language, shop.language) as language, coalesce(sheet.currency, shop.currency) as currency,
    coalesce(max(status) over (partition by product), '1') as state, sku_status as sku_state,
    sales_price < list_price and coalesce(sale_from, sale_to) is not null as is_timed,
    shop.address, shop.inactive_status as inactive
  from $items sheet cross join $shop shop
),
paths as (
  select product, language, line, is_sku,
    list_filter(list_transform(path, lambda step: trim(step)), lambda step: step <> '') as path
  from (select *, unnest(from_json(categories, '[["text"]]')) as path from items)
),
options as (
  select product, language, line, is_sku, sku_id, trim(option.name) as label, unnest(option.choices) as choice
  from (select *, unnest(from_json(options, '[{"name": "text", "choices": ["text"]}]')) as option from items)
  where is_sku
),
parts as (
  select product, language, line, is_sku, 'item' as part, currency, changed,
    title, description, short_description, nullif(brand, '') as brand, visibility,
    if(starts_with(link, '/'), concat(address, link), link) as link,
    if(state = '0', inactive, state) as status,
    sku_id, sku, ean, sku_title, is_listed, stock,
    if(starts_with(sku_image, '/'), concat(address, sku_image), sku_image) as sku_image,
    if(state = '0' or sku_state = '0', inactive, sku_state) as sku_status,
    list_price, if(is_timed, list_price, sales_price) as sales_price,
    if(is_timed, sales_price, null) as timed_price, sale_from, sale_to,
    -- A listing shows the lowest price that can be paid.
    state = '0' or sku_state is distinct from '0' as counts_for_listing
  from items
  union all by name
  select product, language, line, is_sku, 'category' as part, depth = length(path) as is_leaf,
    left(md5(lower(array_to_string(path[:depth], chr(31)))), 16) as value_id,
    if(depth > 1, left(md5(lower(array_to_string(path[:depth - 1], chr(31)))), 16), null) as parent_id,
    path[depth] as value, 'categories' as attribute, 'Categories' as label
  from (select *, unnest(range(1, length(path) + 1)) as depth from paths)
  union all by name
  select product, language, line, is_sku, 'brand' as part, brand as value_id, brand as value,
    'brands' as attribute, 'Brands' as label
  from items
  union all by name
  select product, language, line, is_sku, 'option' as part, sku_id, trim(choice) as value_id, trim(choice) as value,
    regexp_replace(lower(label), '[\s.'',+/!\[\]():^"{}~*?&;|\\-]', '_', 'g') as attribute, label
  from options
  union all by name
  select product, language, line, is_sku, 'tag' as part, trim(unnest(from_json(tags, '["text"]'))) as value from items
  union all by name
  select product, language, line, is_sku, 'image' as part, if(starts_with(url, '/'), concat(address, url), url) as value
  from (select *, trim(unnest(from_json(images, '["text"]'))) as url from items)
  union all by name
  select product, language, line, is_sku, 'group' as part, sku_id, unnest(from_json(also_in, '["text"]')) as value
  from items
)
select * from (select *, row_number() over () as turn from parts)
where part = 'item' or value <> ''
order by product, line, turn
