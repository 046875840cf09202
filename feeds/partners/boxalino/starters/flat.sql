-- A row is a SKU. A row with no price whose code other rows name as their parent only describes the product.
with sheet as ($sheet),
marks as (select if(bool_or(contains(category, '>')), '>', '/') as level from sheet),
parents as (select distinct parent as code from sheet where parent <> sku)
select
  line, language, currency, changed,
  coalesce(parent, sku) as product, name as title, description, short_description, brand, link,
  list_transform(regexp_split_to_array(category, '[|;]'), lambda path: string_split(path, level)) as categories,
  regexp_split_to_array(tags, '[|;,]') as tags,
  regexp_split_to_array(images, '\||[;,]\s+') as images,
  case
    when lower(state) in ('1', 'true', 'yes', 'y', 'active', 'enabled', 'published') then '1'
    when lower(state) in ('0', 'false', 'no', 'n', 'inactive', 'disabled', 'draft', 'archived', 'discontinued') then '0'
    else state
  end as status,
  4 as visibility,
  parents.code is null or price is not null as is_sku,
  sku as sku_id, sku, ean, name as sku_title, null::text as sku_image, status as sku_status,
  list_transform(options, lambda option: {name: option.name, choices: [option.value]}) as options,
  greatest(price, list_price) as list_price, if(sale_price > 0, sale_price, price) as sales_price,
  null::timestamptz as sale_from, null::timestamptz as sale_to,
  stock, false as is_listed, []::text[] as also_in
from sheet cross join marks left join parents on parents.code = sheet.sku
