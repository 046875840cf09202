-- A configurable product lists its variants in one cell. Rows of store views are left out, since they only override.
with sheet as ($sheet),
continued as (
  select * exclude (sku, store),
    last_value(sku ignore nulls) over (order by line) as sku,
    nullif(last_value(if(sku is null, null, coalesce(store, '')) ignore nulls) over (order by line), '') as store
  from sheet
),
own as (
  select * from continued
  qualify store is not distinct from first_value(store) over (partition by sku order by store is not null, line)
),
listed as (
  select line, sku as parent, unnest(string_split(variations, '|')) as entry from own
),
entries as (
  select line, parent, list_transform(
    string_split(regexp_replace(entry, ',(\w+=)', chr(31) || '\1', 'g'), chr(31)),
    lambda pair: {name: split_part(pair, '=', 1), choices: [substr(pair, instr(pair, '=') + 1)]}
  ) as pairs
  from listed
),
variants as (
  select list_filter(pairs, lambda pair: pair.name = 'sku')[1].choices[1] as child,
    arg_min(parent, line) as parent, list(distinct parent order by parent) as parents,
    list_filter(arg_min(pairs, line), lambda pair: pair.name not in ('sku', 'default')) as options
  from entries where child in (select sku from own)
  group by child
)
select
  line, null::text as language, null::text as currency, null::timestamptz as changed,
  coalesce(parent, sku) as product, name as title, description, short_description,
  coalesce(brand, trim(regexp_extract(further, '(?:^|,)manufacturer=(.*?)(?:,\w+=|$$)', 1), '"')) as brand,
  if(parent is null, '/' || url_key || '.html', null) as link,
  -- A comma before a space is part of a name, and so is \/.
  list_transform(
    string_split(regexp_replace(category, ',(\S)', chr(31) || '\1', 'g'), chr(31)),
    lambda path: list_transform(
      string_split(replace(path, '\/', chr(30)), '/'), lambda step: replace(step, chr(30), '/')
    )
  ) as categories,
  []::text[] as tags,
  list_transform(
    list_filter(list_prepend(image, string_split(more_images, ',')), lambda path: path <> 'no_selection'),
    lambda path: if(starts_with(path, '/'), '/media/catalog/product' || path, path)
  ) as images,
  case when parent is null and online is not null then if(online = '1', '1', '0') end as status,
  case lower(shown_in)
    when 'not visible individually' then '1' when 'catalog' then '2' when 'search' then '3'
    when 'catalog, search' then '4' else shown_in
  end as visibility,
  sku not in (select parent from variants) as is_sku,
  sku as sku_id, sku, null::text as ean, name as sku_title,
  if(parent is null or image = 'no_selection', null, regexp_replace(image, '^/', '/media/catalog/product/')) as sku_image,
  case when online is not null then if(online = '1', '1', '0') end as sku_status, variants.options,
  price as list_price, least(sale_price, price) as sales_price,
  sale_from::timestamp as sale_from, sale_to + interval '23:59:59' as sale_to,
  floor(stock) as stock, parent is not null and visibility <> '1' as is_listed,
  list_filter(parents, lambda other: other <> parent) as also_in
from own left join variants on variants.child = own.sku
